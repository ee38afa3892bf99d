//! Lays the view out: a table of errors, one of panics, and then a sample for each of their rows.

use std::io::{self, Write};

use anstyle::Style;

use super::super::groups::grouped;
use super::super::table::{Column, Content, Table, clipped};
use super::{Key, Site};
use crate::terminal::Escaped;
use crate::units::ABSENT;

pub(super) fn write(
    errors: &[(Key, Site)],
    panics: &[(Key, Site)],
    output: &mut impl Write,
    width: Option<usize>,
) -> io::Result<()> {
    use Content::{Number, Text};
    let table = |columns: &[(&str, Content)]| {
        let columns = columns.iter().map(|&(title, content)| Column::new(title, content));
        Table::new(columns.collect(), width)
    };

    let columns =
        [("#", Number), ("errors", Number), ("peak", Number), ("location", Text), ("type", Text)];
    let mut rows = table(&columns);
    for (number, (key, site)) in (1_usize..).zip(errors) {
        let cells = [number.to_string(), count(site), rate(site), key.location.clone()];
        rows.push(cells.into_iter().chain(key.type_name.clone()), output)?;
    }
    rows.finish(output)?;
    if errors.iter().any(|(_, site)| site.exact.is_none()) {
        writeln!(
            output,
            "~ is an estimate, for lack of rust.ErrorStatistics. It may be far too low."
        )?;
    }

    if !errors.is_empty() && !panics.is_empty() {
        writeln!(output)?;
    }
    let mut rows = table(&[("#", Number), ("panics", Number), ("location", Text)]);
    for (number, (key, site)) in (errors.len() + 1..).zip(panics) {
        rows.push([number.to_string(), count(site), key.location.clone()].into_iter(), output)?;
    }
    rows.finish(output)?;

    let digits = (errors.len() + panics.len()).to_string().len();
    let (indent, bold) = (" ".repeat(digits + 2), Style::new().bold());
    for (number, (key, site)) in (1_usize..).zip(errors.iter().chain(panics)) {
        let what = clipped(key.type_name.as_deref().unwrap_or("a panic").to_owned());
        let place = clipped(key.location.clone());
        let (what, place) = (Escaped(&what), Escaped(&place));
        writeln!(output, "\n{bold}{number:>digits$}  {what} at {place}{bold:#}")?;
        match &site.sample {
            Some((_, sample)) => sample.write(&indent, width, output)?,
            None => writeln!(output, "{indent}no sample")?,
        }
    }
    Ok(())
}

fn count(site: &Site) -> String {
    let mark = if site.exact.is_some() { "" } else { "~" };
    format!("{mark}{}", grouped(site.count()))
}

fn rate(site: &Site) -> String {
    match site.peak_rate() {
        None => ABSENT.to_owned(),
        Some(..0.01) => "<0.01/s".to_owned(),
        Some(rate @ ..0.95) => format!("{rate:.2}/s"),
        Some(rate) => format!("{}/s", grouped(rate.round() as u64)),
    }
}
