//! The child processes of the always-on table: one dumps a recording, the other just has one.

pub mod dump;
pub mod upkeep;

use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Trial {
    Dump(dump::Task),
    Upkeep(upkeep::Task),
}

pub fn main(trial: &str) -> Result<()> {
    let answer = match serde_json::from_str(trial)? {
        Trial::Dump(task) => serde_json::to_string(&dump::measure(&task)?)?,
        Trial::Upkeep(task) => serde_json::to_string(&upkeep::measure(&task)?)?,
    };
    println!("{answer}");
    Ok(())
}
