//! A doc comment as a description.

use syn::{Attribute, Expr, ExprLit, Lit, Meta};

/// The first paragraph of the doc comment, on one line.
pub(crate) fn first_paragraph(attributes: &[Attribute]) -> Option<String> {
    let comments: Vec<_> = attributes.iter().filter_map(comment).collect();
    let lines = comments.iter().flat_map(|comment| {
        let is_block = comment.contains('\n');
        comment.split('\n').map(str::trim).map(move |line| match line.strip_prefix('*') {
            Some(rest) if is_block && (rest.is_empty() || rest.starts_with(' ')) => rest.trim(),
            _ => line,
        })
    });
    let paragraph: Vec<_> = lines
        .skip_while(|line| line.is_empty())
        .take_while(|line| !line.is_empty() && !line.starts_with("```"))
        .collect();
    (!paragraph.is_empty()).then(|| paragraph.join(" "))
}

fn comment(attribute: &Attribute) -> Option<String> {
    match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => text(&doc.value),
        _ => None,
    }
}

fn text(value: &Expr) -> Option<String> {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        Expr::Group(group) => text(&group.expr),
        _ => None,
    }
}
