//! The front end: from an assembly's statements to a tree of its data, records and routines.
//!
//! It speaks only of MACRO. Nothing here knows a C name or a C type.

pub mod comments;
pub mod data;
pub mod flow;
pub mod linkage;
pub mod node;
mod overhang;
pub mod records;
pub mod symbols;

use vaxeq_vax::asm::Assembly;
use vaxeq_vax::diagnostic::Diagnostic;

use crate::name_map::Place;
use crate::rules::Edits;
pub use linkage::Linkage;

/// One module, understood.
pub struct Tree<'a> {
    pub assembly: &'a Assembly,
    pub linkage: &'a Linkage<'a>,
    pub edits: &'a Edits,
    pub flow: &'a flow::Flow<'a>,
    pub symbols: symbols::Symbols<'a>,
    pub comments: comments::Comments<'a>,
    /// In the order of their psects and offsets.
    pub objects: Vec<data::Object>,
    pub records: Vec<records::Record>,
}

impl Tree<'_> {
    /// Whether the byte at `place` is part of the code.
    pub fn is_code(&self, place: Place) -> bool {
        let after = self.objects.partition_point(|object| {
            (object.psect, object.node.offset) <= (place.psect, place.offset)
        });
        let holder = self.objects[..after]
            .last()
            .filter(|object| object.psect == place.psect && place.offset < object.node.end());
        match holder {
            Some(object) => {
                let members = object.node.children();
                let holds = members.partition_point(|member| member.end() <= place.offset);
                members
                    .get(holds)
                    .is_some_and(|member| member.shape == node::Shape::Code)
            }
            None => place.offset < self.assembly.module.psects[place.psect].size,
        }
    }
}

/// The first stage of translation, after [`flow::analyse_all`].
pub fn analyse<'a>(
    flow: &'a flow::Flow<'a>,
    linkage: &'a Linkage<'a>,
) -> Result<Tree<'a>, Vec<Diagnostic>> {
    let (assembly, edits) = (flow.layout.assembly, flow.layout.edits);
    let symbols = symbols::Symbols::new(assembly, edits);
    let comments = comments::Comments::new(assembly, flow, &symbols);
    let mut objects = data::objects(assembly, flow, &symbols, linkage)?;
    let records = records::recover(assembly, &symbols, &mut objects);
    Ok(Tree {
        assembly,
        linkage,
        edits,
        flow,
        symbols,
        comments,
        objects,
        records,
    })
}
