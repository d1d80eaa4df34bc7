//! `recsys experiment`: the rows of `recsys_experiment` in plain words, which the report shows too.

use std::io::{self, Write};

use anyhow::{Result, bail};
use clap::Args;
use rusqlite::{Connection, Row};
use serde::Serialize;
use serde_json::Value;

use crate::arguments::Target;
use crate::database::{self, Access, Model};
use crate::input::Input;
use crate::output::{Format, Table, counted, printable};

const QUERY: &str = "SELECT * FROM recsys_experiment(?1, ?2)";

#[derive(Args)]
pub struct Experiment {
    #[command(flatten)]
    pub target: Target,
    /// The experiment's name
    name: String,
    #[command(flatten)]
    design: ExperimentDesign,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct ExperimentDesign {
    /// The kind of event that an experiment counts; may be repeated [default: the model's goal]
    #[arg(long, value_name = "KIND")]
    goal: Vec<String>,
    /// Measure revenue too, with this attribute as the price
    #[arg(long, value_name = "ATTRIBUTE")]
    pub value: Option<String>,
    /// The arm that the others are compared with [default: control]
    #[arg(long, value_name = "ARM")]
    control: Option<String>,
    /// The intended shares, as in control=9,test=1 [default: equal]
    #[arg(long, value_name = "ARM=SHARE", value_parser = share, value_delimiter = ',')]
    arms: Vec<(String, f64)>,
}

/// How one arm did on one measure.
#[derive(Serialize)]
pub struct Finding {
    verdict: String,
    headline: String,
    detail: String,
}

#[derive(Serialize)]
pub struct Account {
    arms: String,
    findings: Vec<Finding>,
    advice: &'static str,
}

/// A row of `recsys_experiment`.
struct Figures {
    measure: String,
    arm: String,
    users: i64,
    value: Option<f64>,
    lift: Option<f64>,
    /// With the verdict. The control has neither.
    interval: Option<(f64, f64, String)>,
}

pub fn run(arguments: &Experiment) -> Result<()> {
    let db = database::open(&arguments.target.database, Access::Read)?;
    let options = arguments.design.options(arguments.target.model.as_deref());
    if arguments.format.json || arguments.format.csv {
        return Table::query(&mut db.prepare(QUERY)?, [&arguments.name, &options])?.print(arguments.format);
    }
    let (Account { arms, findings, advice }, mut out) = (account(&db, &arguments.name, &options)?, io::stdout().lock());
    writeln!(out, "{}\n", printable(&arms))?;
    for Finding { headline, detail, .. } in findings {
        writeln!(out, "{}\n  {}", printable(&headline), printable(&detail))?;
    }
    Ok(writeln!(out, "\n{advice}")?)
}

impl ExperimentDesign {
    /// As SQL takes them.
    pub fn options(&self, model: Option<&str>) -> String {
        let all = [
            ("model", model.map(Value::from)),
            ("goal", (!self.goal.is_empty()).then(|| self.goal.clone().into())),
            ("value", self.value.as_deref().map(Value::from)),
            ("control", self.control.as_deref().map(Value::from)),
            ("arms", (!self.arms.is_empty()).then(|| self.arms.iter().cloned().collect())),
            ("progress", Some(false.into())),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect::<Value>().to_string()
    }
}

/// Reads `control=9`.
fn share(text: &str) -> Result<(String, f64)> {
    let Some((arm, share)) = text.rsplit_once('=') else { bail!("write it as ARM=SHARE") };
    Ok((arm.into(), share.trim().parse()?))
}

/// The names of the experiments that most lately had an exposure in the model's input.
pub fn latest(db: &Connection, model: &Model, most: u32) -> Result<Vec<String>> {
    let Some(input) = Input::all(model, "exposures").pop() else { return Ok(Vec::new()) };
    let (name, at, rows) = (input.field("experiment"), input.field("at"), input.rows());
    let select =
        format!("SELECT CAST({name} AS TEXT) {rows} AND {name} <> '' GROUP BY 1 ORDER BY max({at}) DESC LIMIT ?1");
    match db.prepare(&select) {
        // An older file lacks our table, and may have another of that name.
        Err(_) if !model.options.contains_key("exposures") => Ok(Vec::new()),
        prepared => Ok(prepared?.query_map([most], |row| row.get(0))?.collect::<Result<_, _>>()?),
    }
}

pub fn account(db: &Connection, name: &str, options: &str) -> Result<Account> {
    let rows: Vec<Figures> = db.prepare(QUERY)?.query_map([name, options], Figures::read)?.collect::<Result<_, _>>()?;
    let measures = || rows.chunk_by(|a, b| a.measure == b.measure);
    let sizes = measures().take(1).flatten().map(|arm| format!("{} in {}", counted(arm.users as u64, "user"), arm.arm));
    let findings: Vec<Finding> =
        measures().flat_map(|arms| arms.iter().filter_map(|arm| arm.beside(&arms[0]))).collect();
    let advice = match findings.iter().any(|finding| finding.verdict == "undecided") {
        _ if findings.is_empty() => "Nobody is in another arm yet, so there is nothing to compare.",
        true => "Undecided does not mean equal: more users narrow the range. You may look as often as you like.",
        false => "That is more than luck, however often you have looked.",
    };
    Ok(Account { arms: format!("{name} has {}.", sizes.collect::<Vec<_>>().join(", ")), findings, advice })
}

impl Figures {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (measure, arm, users, value, lift, low, high, verdict) = row.try_into()?;
        let interval = Option::zip(low, high).zip(verdict).map(|((low, high), verdict)| (low, high, verdict));
        Ok(Self { measure, arm, users, value, lift, interval })
    }

    fn shown(&self) -> String {
        match (self.value, self.measure.as_str()) {
            (None, _) => "nothing yet".into(),
            (Some(share), "conversion") => format!("{:.2}%", 100.0 * share),
            (Some(mean), _) => format!("{mean:.3}"),
        }
    }

    /// `None` for the control itself.
    fn beside(&self, control: &Self) -> Option<Finding> {
        let (low, high, verdict) = self.interval.clone()?;
        let (title, fairness) = match self.measure.as_str() {
            "conversion" => ("Users who reached a goal", "Allowing for what users did before"),
            "goals" => ("Goals for each user", "Allowing for what users did before, and for the busiest few"),
            _ => ("Revenue for each user", "Allowing for what users did before, and for the biggest spenders"),
        };
        let (arm, other) = (&self.arm, &control.arm);
        let headline = match verdict.as_str() {
            "undecided" => format!("{title}: no clear difference yet between {arm} and {other}"),
            _ => format!("{title}: {arm} is {verdict} than {other}"),
        };
        let percent = |lift: f64| format!("{:+.1}%", 100.0 * lift);
        let size = match self.lift {
            Some(lift) if high.is_finite() => format!(
                "{fairness}, the change is {}, and with 95% confidence between {} and {}.",
                percent(lift),
                percent(low),
                percent(high)
            ),
            _ if low > 0.0 => format!("With 95% confidence, the change is at least {}.", percent(low)),
            _ => "There are too few goals to say how large a change may be.".into(),
        };
        Some(Finding { verdict, headline, detail: format!("{} against {}. {size}", self.shown(), control.shown()) })
    }
}
