//! The options of `recsys_experiment`, and whether the exposures bear them out.

use super::arms::{self, Arms};
use super::exposures::Exposures;
use super::statistics::sample_ratio;
use crate::error::{Result, excerpt, invalid, suggest};
use crate::options::reader::OptionReader;
use crate::options::{self, Json, Options};

const OWN_OPTIONS: &[&str] = &["control", "arms", "value", "model"];
/// The training options that a call may lay over the model's.
const SHARED_OPTIONS: &[&str] =
    &["goal", "kinds", "exposures", "events", "sessions", "ratings", "documents", "attributes", "threads", "progress"];

pub struct Design {
    control: Option<String>,
    /// `None` for equal shares of whatever arms there are.
    arms: Option<Arms>,
    /// The name of the price.
    pub value: Option<String>,
    pub options: Options,
}

impl Design {
    /// `stored` are the options of the model that `given` names.
    pub fn new(mut stored: Json, given: Json) -> Result<Self> {
        options::allow_only(&given, "recsys_experiment", &[OWN_OPTIONS, SHARED_OPTIONS])?;
        let mut read = OptionReader::new(&given);
        let control = read.typed("control", "the name of an arm", arms::name)?;
        let (arms, value) = (read.typed("arms", Arms::wanted(), Arms::from_json)?, read.price("value")?);
        stored.extend(given.into_iter().filter(|(name, _)| SHARED_OPTIONS.contains(&name.as_str())));
        Ok(Self { control, arms, value, options: Options::new(stored)? })
    }

    /// Adds the intended arms that nobody is in yet, and gives the control's place. Fails if the arms or their sizes
    /// are not as intended.
    pub fn check(&self, exposures: &mut Exposures) -> Result<usize> {
        self.arms.iter().flat_map(Arms::names).for_each(|name| _ = exposures.arm(name));
        let (names, sizes) = (&exposures.arms, exposures.sizes());
        let share = |name: &String| match &self.arms {
            None => Ok((names.len() as f64).recip()),
            Some(arms) => arms.share(name).ok_or_else(|| {
                invalid!("users were put in the arm \"{}\", which the option \"arms\" lacks; add it", excerpt(name))
            }),
        };
        let shares: Vec<f64> = names.iter().map(share).collect::<Result<_>>()?;
        if let (None, [name], &[size]) = (&self.arms, &names[..], &sizes[..])
            && sample_ratio::is_mismatched(&[size, 0], &[0.5, 0.5])
        {
            return Err(invalid!(
                "all {size} users are in the arm \"{}\" (a sample ratio mismatch); log the exposures of every arm",
                excerpt(name)
            ));
        }
        if sample_ratio::is_mismatched(&sizes, &shares) {
            let all = sizes.iter().sum::<usize>() as f64;
            let each = names.iter().zip(sizes).zip(shares).map(|((name, size), share)| {
                format!("\"{}\" has {size} users where {:.0} were expected", excerpt(name), share * all)
            });
            return Err(invalid!(
                "the sizes of the arms are plainly wrong (a sample ratio mismatch), so no result could be trusted: {}. \
                 If the shares were meant to differ, give them in the option \"arms\"; if not, find out why one arm's \
                 exposures get lost",
                each.collect::<Vec<_>>().join(", ")
            ));
        }
        let control = self.control.as_deref().unwrap_or("control");
        let in_any_case = || names.iter().position(|name| name.eq_ignore_ascii_case(control));
        names.iter().position(|name| name == control).or_else(in_any_case).ok_or_else(|| {
            let help = suggest(control, names.iter().map(String::as_str));
            invalid!(
                "no user is in the arm \"{}\"; name the control in the option \"control\": {help}",
                excerpt(control)
            )
        })
    }
}
