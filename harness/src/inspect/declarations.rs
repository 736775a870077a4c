//! Turns debugging entries into the types, signatures and enumerators of the C model.

use rustc_hash::FxHashMap;

use super::{
    Bits, Constant, DebugInfo, Entry, Member, Parameter, Record, Signature, Type, TypeId, TypeKind,
    Types,
};

/// Adds one unit's types to a program's, each once.
pub struct TypeReader<'a> {
    debug: &'a DebugInfo,
    types: &'a mut Types,
    known: FxHashMap<Option<usize>, TypeId>,
    typedef_names: FxHashMap<usize, Vec<String>>,
}

impl<'a> TypeReader<'a> {
    /// Also reads every record in the user's files: one that nothing uses can still pair.
    pub fn new(debug: &'a DebugInfo, types: &'a mut Types) -> Self {
        let mut typedef_names: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for entry in &debug.entries {
            if let (gimli::DW_TAG_typedef, Some(target)) = (entry.tag, entry.ty) {
                typedef_names
                    .entry(target)
                    .or_default()
                    .push(entry.name.clone());
            }
        }
        let mut reader = Self {
            debug,
            types,
            known: FxHashMap::default(),
            typedef_names,
        };
        for (index, entry) in debug.entries.iter().enumerate() {
            if is_record(entry) && debug.place(entry).is_some() {
                reader.read(Some(index));
            }
        }
        reader
    }

    pub fn types(&self) -> &Types {
        self.types
    }

    /// The type of a variable or function.
    pub fn type_of(&mut self, entry: &Entry) -> TypeId {
        if !entry.is_function() {
            return self.read(entry.ty);
        }
        let function = self.function(entry);
        self.add(function)
    }

    /// The type that a pointer variable points to.
    pub fn target_of(&mut self, pointer: &Entry) -> Option<TypeId> {
        let ty = self.type_of(pointer);
        match self.types[ty].kind {
            TypeKind::Pointer { target, .. } => Some(target),
            _ => None,
        }
    }

    /// The enumerators in the user's files.
    pub fn enumerators(&self) -> impl Iterator<Item = Constant> {
        let debug = self.debug;
        let enums = debug
            .entries
            .iter()
            .filter(|entry| entry.tag == gimli::DW_TAG_enumeration_type);
        enums
            .filter_map(|entry| Some((entry, debug.place(entry)?)))
            .flat_map(|(entry, place)| {
                debug.children(entry).map(move |enumerator| Constant {
                    name: enumerator.name.clone(),
                    value: enumerator.value,
                    place: Some(place.clone()),
                })
            })
    }

    fn add(&mut self, ty: Type) -> TypeId {
        self.types.0.push(ty);
        TypeId(self.types.0.len() - 1)
    }

    fn read(&mut self, index: Option<usize>) -> TypeId {
        if let Some(&id) = self.known.get(&index) {
            return id;
        }
        let id = match index {
            Some(index) => self.convert(index),
            None => self.add(Type {
                name: "void".into(),
                size: 0,
                kind: TypeKind::Void,
            }),
        };
        self.known.insert(index, id);
        id
    }

    fn convert(&mut self, index: usize) -> TypeId {
        let entry = &self.debug.entries[index];
        let ty = match entry.tag {
            _ if is_qualifier(entry) => return self.read(entry.ty),
            _ if is_record(entry) => return self.record(index),
            gimli::DW_TAG_typedef => return self.typedef(entry),
            gimli::DW_TAG_array_type => return self.array(entry),
            gimli::DW_TAG_base_type => base_type(entry),
            gimli::DW_TAG_pointer_type => self.pointer(entry),
            gimli::DW_TAG_enumeration_type => self.enumeration(entry),
            gimli::DW_TAG_subroutine_type => self.function(entry),
            _ => Type {
                name: entry.name.clone(),
                size: entry.size.unwrap_or(0),
                kind: TypeKind::Opaque,
            },
        };
        self.add(ty)
    }

    /// A scalar keeps its typedef's name, which is the one that the porter wrote.
    fn typedef(&mut self, entry: &Entry) -> TypeId {
        let target = self.read(entry.ty);
        match self.types[target].kind {
            TypeKind::Integer { .. } | TypeKind::Enum { .. } | TypeKind::Float => self.add(Type {
                name: entry.name.clone(),
                ..self.types[target].clone()
            }),
            _ => target,
        }
    }

    fn pointer(&mut self, entry: &Entry) -> Type {
        let target = self.read(entry.ty);
        let entries = &self.debug.entries;
        let chain = std::iter::successors(entry.ty.map(|ty| &entries[ty]), |each| {
            Some(&entries[each.ty?])
        });
        let to_const = chain
            .take_while(|each| {
                is_qualifier(each)
                    || matches!(each.tag, gimli::DW_TAG_typedef | gimli::DW_TAG_array_type)
            })
            .any(|each| each.tag == gimli::DW_TAG_const_type);
        Type {
            name: format!("{} *", self.types[target].name).replace("* *", "**"),
            size: self.debug.address_size,
            kind: TypeKind::Pointer { target, to_const },
        }
    }

    fn array(&mut self, entry: &Entry) -> TypeId {
        let mut element = self.read(entry.ty);
        for &dimension in entry.children.iter().rev() {
            let count = u32::try_from(self.debug.entries[dimension].value).unwrap_or(0);
            let Type { name, size, .. } = &self.types[element];
            let (base, inner) = name.split_at(name.find('[').unwrap_or(name.len()));
            element = self.add(Type {
                name: format!("{base}[{count}]{inner}"),
                size: size.saturating_mul(count),
                kind: TypeKind::Array { element, count },
            });
        }
        element
    }

    fn enumeration(&self, entry: &Entry) -> Type {
        let values: Vec<_> = self
            .debug
            .children(entry)
            .map(|enumerator| enumerator.value)
            .collect();
        Type {
            name: format!("enum {}", entry.name).trim_end().to_owned(),
            size: entry.size.unwrap_or(0),
            kind: TypeKind::Enum {
                signed: values.iter().any(|&value| value < 0),
                values,
            },
        }
    }

    fn record(&mut self, index: usize) -> TypeId {
        let entry = &self.debug.entries[index];
        let is_union = entry.tag == gimli::DW_TAG_union_type;
        let mut names = self.typedef_names.remove(&index).unwrap_or_default();
        let keyword = if is_union { "union" } else { "struct" };
        let name = match entry.name.as_str() {
            "" => names.first().map_or(keyword, String::as_str).to_owned(),
            tag => format!("{keyword} {tag}"),
        };
        names.extend((!entry.name.is_empty()).then(|| entry.name.clone()));
        // It is known before its members are read, because they may point back to it.
        let id = self.add(Type {
            name,
            size: entry.size.unwrap_or(0),
            kind: TypeKind::Opaque,
        });
        self.known.insert(Some(index), id);
        if entry.is_definition() {
            let members = self
                .debug
                .children(entry)
                .filter(|child| child.tag == gimli::DW_TAG_member);
            let members = members.map(|member| self.member(member)).collect();
            let place = self.debug.place(entry);
            self.types.0[id.0].kind = TypeKind::Record(Record {
                names,
                is_union,
                members,
                place,
            });
        }
        id
    }

    fn member(&mut self, entry: &Entry) -> Member {
        let position = (entry.bit_offset % 8) as u32;
        Member {
            name: entry.name.clone(),
            ty: self.read(entry.ty),
            offset: (entry.bit_offset / 8) as u32,
            bits: entry.bit_size.map(|width| Bits { position, width }),
            place: self.debug.place(entry),
        }
    }

    fn function(&mut self, entry: &Entry) -> Type {
        let children = || self.debug.children(entry);
        let variadic = entry.prototyped
            && children().any(|child| child.tag == gimli::DW_TAG_unspecified_parameters);
        let parameters: Vec<_> = children()
            .filter(|child| child.tag == gimli::DW_TAG_formal_parameter)
            .collect();
        let parameter = |entry: &Entry| Parameter {
            name: entry.name.clone(),
            ty: self.read(entry.ty),
        };
        let parameters = parameters.into_iter().map(parameter).collect();
        let signature = Signature {
            result: self.read(entry.ty),
            parameters,
            variadic,
            prototyped: entry.prototyped,
        };
        Type {
            name: "function".into(),
            size: 0,
            kind: TypeKind::Function(signature),
        }
    }
}

fn is_record(entry: &Entry) -> bool {
    matches!(
        entry.tag,
        gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type
    )
}

fn is_qualifier(entry: &Entry) -> bool {
    use gimli::{
        DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_volatile_type,
    };
    [
        DW_TAG_const_type,
        DW_TAG_volatile_type,
        DW_TAG_restrict_type,
        DW_TAG_atomic_type,
    ]
    .contains(&entry.tag)
}

fn base_type(entry: &Entry) -> Type {
    let kind = match entry.encoding {
        Some(gimli::DW_ATE_boolean) => TypeKind::Bool,
        Some(gimli::DW_ATE_float) => TypeKind::Float,
        Some(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char) => {
            TypeKind::Integer { signed: true }
        }
        Some(gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char) => {
            TypeKind::Integer { signed: false }
        }
        _ => TypeKind::Opaque,
    };
    // gcc writes `short unsigned int` where people and clang write `unsigned short`.
    let mut words: Vec<_> = entry.name.split(' ').collect();
    if words.contains(&"long") || words.contains(&"short") {
        words.retain(|&word| word != "int");
    }
    words.sort_by_key(|&word| word != "unsigned");
    Type {
        name: words.join(" "),
        size: entry.size.unwrap_or(0),
        kind,
    }
}
