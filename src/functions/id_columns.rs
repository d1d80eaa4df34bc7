//! The columns that hold ids: the type that each is declared with, and its values in that type.

use rusqlite::Connection;
use rusqlite::types::{ToSqlOutput, ValueRef};

use crate::error::{Result, invalid};
use crate::ids::{Id, Key};
use crate::store::id_types::{self, Entity, IdType};
use crate::store::{if_readable, parsing, values};

/// SQLite asks for a table's columns once, so the type holds for as long as the connection is open.
#[derive(Clone, Copy)]
pub struct IdColumn {
    entity: Entity,
    pub declared: IdType,
}

impl IdColumn {
    /// `None` for a column that holds no id.
    pub fn declare(db: &Connection, name: &str) -> Result<Option<Self>> {
        let entity = match name {
            "item" | "because" | "for_item" => Entity::Items,
            "user" | "for_user" => Entity::Users,
            "label" => Entity::Labels,
            _ => return Ok(None),
        };
        // The call will report what is wrong with the database.
        let stored = if_readable(parsing::read(db, |db| id_types::stored(db, entity)))?.flatten();
        // Text can show the ids of any model that is trained later.
        Ok(Some(Self { entity, declared: stored.unwrap_or(IdType::Text) }))
    }

    /// The value as a table's column of this type would store it. SQLite counts on that.
    pub fn convert(self, value: ToSqlOutput<'_>) -> ToSqlOutput<'_> {
        match (self.declared, id_in(&value).map(|id| (id, id.key()))) {
            (IdType::Integer, Some((_, Key::Integer(number)))) => number.into(),
            (IdType::Text, Some((id @ (Id::Integer(_) | Id::Real(_)), _))) => id.to_string().into(),
            _ => value,
        }
    }

    /// Whether this id may compare wrongly if the models' ids have changed their type since the declaration.
    pub fn is_doubtful(self, value: &ToSqlOutput) -> bool {
        match (self.declared, id_in(value)) {
            (_, Some(Id::Real(_))) => true,
            // An INTEGER column would take '007' for 7.
            (IdType::Integer, Some(Id::Text(text))) => values::number(ValueRef::Text(text)).is_ok(),
            (IdType::Text, Some(Id::Text(text))) => text.ends_with(b".0"),
            _ => false,
        }
    }

    pub fn require_current(self, db: &Connection) -> Result<()> {
        match id_types::stored(db, self.entity)? {
            Some(stored) if stored != self.declared => Err(invalid!(
                "the models' ids are now {}, and this connection first used the function with {} ones; reopen the connection",
                stored.name(),
                self.declared.name()
            )),
            _ => Ok(()),
        }
    }
}

fn id_in<'a>(value: &'a ToSqlOutput) -> Option<Id<'a>> {
    match value {
        ToSqlOutput::Borrowed(value) => values::sought(*value),
        ToSqlOutput::Owned(value) => values::sought(value.into()),
        _ => None,
    }
}
