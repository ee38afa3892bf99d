use jfr::Event;

#[derive(Event)]
#[jfr(lable = "x")]
struct Unknown;

#[derive(Event)]
#[jfr(label "x")]
struct Syntax;

#[derive(Event)]
#[jfr]
struct NoList;

#[derive(Event)]
#[label("a")]
#[jfr(label = "b")]
struct Twice;

#[derive(Event)]
#[label]
#[description(42)]
#[category()]
#[enabled("no")]
#[experimental(true)]
#[jfr(crate = jfr)]
struct WrongValues;

#[derive(Event)]
#[data_amount]
struct Misplaced;

fn main() {
    // The types are still events, so their uses add no errors.
    Unknown.commit();
    Syntax.begin().commit();
}
