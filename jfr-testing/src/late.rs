//! An event type that is missing from the link-time list, as when a linker has lost its entry. It
//! registers on first use.

use jfr::__private::{CallSite, Declaration, Span, TypeName, TypeSlot};

pub const NAME: &str = "sample.Late";

pub struct Late;

static SLOT: TypeSlot = TypeSlot::new(&Declaration {
    name: TypeName::Given(NAME),
    label: None,
    description: None,
    categories: &[],
    experimental: false,
    fields: &[],
    settings: &[],
    location: (file!(), line!(), column!()),
});

impl jfr::Event for Late {
    const __SLOT: &'static TypeSlot = &SLOT;

    fn __write(&self, span: Option<&Span>, site: &CallSite) {
        SLOT.commit(span, site, &|_: &mut jfr::__private::Encoder<'_>| {});
    }
}
