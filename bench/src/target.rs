//! The figures that `jfr` must reach, and whether this run reached them.

use crate::markdown::{self, Column, figure};

pub struct Target {
    pub what: String,
    pub bound: Bound,
    pub measured: f64,
    /// Whether the runs behind the figure lost events. Dropping is quick, so that is a miss.
    pub lossy: bool,
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    fn row(&self) -> [String; 4] {
        let (bound, within) = match self.bound {
            Bound::AtLeast(limit) => (format!("at least {limit}"), self.measured >= limit),
            Bound::AtMost(limit) => (format!("at most {limit}"), self.measured <= limit),
        };
        let verdict = match (self.lossy, within) {
            (true, _) => "missed: events lost",
            (false, false) => "missed",
            (false, true) => "met",
        };
        [self.what.clone(), bound, figure(self.measured), verdict.into()]
    }
}

pub fn print(targets: &[Target]) {
    use Column::{Number, Text};
    let columns = [Text("what"), Text("target"), Number("measured"), Text("verdict")];
    markdown::print("Targets", columns, &targets.iter().map(Target::row).collect::<Vec<_>>());
}
