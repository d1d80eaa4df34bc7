//! The users of a site, from the tables that its model reads. So one who has just come is there, and one who has gone is not.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::Connection;
use serde_json::Value;

use crate::database::Model;
use crate::input::Input;
use crate::nulls::NULLS;
use crate::output::{json, plain};

/// Each input that names users, with the field that does.
const INPUTS: [(&str, &str); 5] =
    [("users", "id"), ("user_attributes", "user"), ("events", "user"), ("ratings", "user"), ("sessions", "user")];

/// In order of id, less those who have been forgotten.
pub fn all(db: &Connection, model: &Model) -> Result<Vec<Value>> {
    let mut selects = Vec::new();
    for (kind, field) in INPUTS {
        for input in Input::all(model, kind).iter().filter(|input| input.can_select(db, &input.field(field))) {
            let (user, at, rows) = (input.field(field), input.optional_field(db, "at"), input.rows());
            selects.push(format!("SELECT {user} AS user, max({at}) AS at {rows} GROUP BY 1"));
        }
    }
    if selects.is_empty() {
        return Ok(Vec::new());
    }
    let mut statement = db.prepare(&format!(
        "SELECT iif(typeof(user) = 'real' AND user = round(user), CAST(user AS INTEGER), user)
         FROM ({}) WHERE user <> '' AND NOT recsys_is_forgotten(user, at) ORDER BY 1",
        selects.join(" UNION ALL ")
    ))?;
    let mut users: Vec<Value> = statement.query_map([], |row| row.get_ref(0).map(json))?.collect::<Result<_, _>>()?;
    let mut met: HashSet<String> = NULLS.map(String::from).into();
    users.retain(|user| met.insert(plain(user)));
    Ok(users)
}
