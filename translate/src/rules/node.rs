//! The nodes that rules build. All have one shape, so that a script and a MACRO module make the same.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::c::naming::is_keyword;

/// Names that cannot be declared, and can be used.
const LIBRARY_VALUES: [&str; 6] = ["true", "false", "errno", "stdin", "stdout", "stderr"];

const MOST_NODES: u32 = 100_000;
const DEEPEST: u32 = 100;
/// Text counts as a node for each so many bytes.
const BYTES_PER_NODE: usize = 64;

/// What a node of some kind is made of.
pub struct Signature {
    /// The function that makes it in a script; in upper case, its `NODE_K_` constant.
    pub name: &'static str,
    pub has_number: bool,
    pub has_text: bool,
    pub children: RangeInclusive<usize>,
}

const ANY: usize = usize::MAX;

macro_rules! kinds {
    ($($code:literal $kind:ident $name:literal $has_number:literal $has_text:literal $children:expr,)*) => {
        /// The numbers are part of the record form, and never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($kind = $code,)* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn signature(self) -> Signature {
                match self {
                    $(Self::$kind => Signature { name: $name, has_number: $has_number, has_text: $has_text, children: $children },)*
                }
            }
        }
    };
}

kinds! {
    // code, kind, name, has a number, has text, children
    1 Number "number" true false 0..=0,
    2 Hex "hex" true false 0..=0,
    3 String "string" false true 0..=0,
    4 Name "name" false true 0..=0,
    5 Unary "unary" false true 1..=1,
    6 Binary "binary" false true 2..=2,
    7 Assign "assign" false false 2..=2,
    8 Choose "choose" false false 3..=3,
    9 Invoke "invoke" false true 0..=ANY,
    10 Cast "cast" false false 2..=2,
    11 Member "member" false true 1..=1,
    12 Index "index" false false 2..=2,
    13 SizeOf "size_of" false false 1..=1,
    14 List "list" false false 1..=ANY,

    20 Register "register" true false 0..=0,
    21 Operand "operand" true false 1..=1,
    22 Symbol "symbol" false true 0..=0,
    23 Variable "variable" false true 0..=0,
    24 Memory "memory" true false 1..=1,
    25 CallRoutine "call_routine" false true 0..=255,
    26 Flag "flag" false true 0..=0,
    27 Popped "popped" true false 0..=0,

    30 Type "ctype" false true 0..=0,
    31 StructType "struct_type" false true 0..=0,
    32 PointerTo "pointer_to" false false 1..=1,
    33 ArrayOf "array_of" false false 2..=2,
    34 ConstOf "const_of" false false 1..=1,

    40 Block "block" false false 0..=ANY,
    41 If "if_else" false false 2..=3,
    42 While "while_loop" false false 2..=2,
    43 Return "return_value" false false 0..=1,
    44 Local "local" false true 1..=2,
    45 SetFlags "set_flags" false false 1..=1,
    46 Remark "remark" false true 0..=0,
    47 SetFlag "set_flag" false true 1..=1,

    50 Define "define" false true 1..=1,
    51 Enumeration "enumeration" false true 1..=ANY,
    52 Enumerator "enumerator" false true 0..=1,
    53 StructDefinition "struct_definition" false true 1..=ANY,
    54 Field "field" false true 1..=1,
    55 Object "object" false true 1..=2,
    56 Function "function" false true 2..=3,
    57 Include "include" false true 0..=0,
    58 Part "part" true true 0..=1,
    59 Offset "offset_field" false true 1..=1,

    60 Replace "replace" true false 0..=ANY,
    61 Declare "declare" true false 0..=ANY,
    62 Rename "rename" false true 1..=1,
    63 SetComment "set_comment" true true 0..=0,
    64 DropLabels "drop_labels" true false 0..=0,
    65 Structure "structure" true true 2..=ANY,
    66 Record "record" true true 1..=ANY,
    67 Takes "takes" true true 0..=0,
    68 Fail "fail" true true 0..=0,

    80 Push "push_long" false false 1..=1,
    81 GoTo "go_to" false false 1..=2,
    82 Instruction "instruction" false true 0..=6,
    83 AsWritten "as_written" true false 0..=0,
}

impl Kind {
    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|&kind| kind as u32 == code)
    }

    pub fn is_type(self) -> bool {
        (Self::Type as u32..Self::Block as u32).contains(&(self as u32))
    }

    /// Whether it stands at the top level of a C file.
    pub fn is_item(self) -> bool {
        matches!(
            self,
            Self::Define
                | Self::Enumeration
                | Self::StructDefinition
                | Self::Object
                | Self::Function
                | Self::Include
        )
    }

    /// Whether it tells the translator to do something, rather than being part of the C.
    pub fn is_action(self) -> bool {
        (Self::Replace as u32..Self::Push as u32).contains(&(self as u32))
    }

    /// Whether it moves control or the stack, which the flow graph has to know of.
    pub fn is_step(self) -> bool {
        self as u32 >= Self::Push as u32
    }

    /// Whether it can be only a statement, and no expression.
    pub fn is_statement(self) -> bool {
        self.is_step() || (Self::Block as u32..Self::Define as u32).contains(&(self as u32))
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    /// Of an action, a part or an operand: the index of the statement.
    pub number: i64,
    pub text: Arc<[u8]>,
    pub children: Arc<[Node]>,
    count: u32,
    depth: u32,
}

impl Node {
    pub fn new(kind: Kind, number: i64, text: &[u8], children: Vec<Node>) -> Result<Self, String> {
        let Signature {
            name,
            children: allowed,
            ..
        } = kind.signature();
        if !allowed.contains(&children.len()) {
            let wanted = match (*allowed.start(), *allowed.end()) {
                (least, ANY) => format!("at least {least}"),
                (least, most) if least == most => least.to_string(),
                (least, most) => format!("{least} to {most}"),
            };
            return Err(format!(
                "`{name}` takes {wanted} nodes, and was given {}",
                children.len()
            ));
        }
        let own = u32::try_from(1 + text.len() / BYTES_PER_NODE).unwrap_or(u32::MAX);
        let count = children
            .iter()
            .fold(own, |count, child| count.saturating_add(child.count));
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if count > MOST_NODES || depth > DEEPEST {
            return Err(format!(
                "a tree may have {MOST_NODES} nodes, {DEEPEST} deep"
            ));
        }
        Ok(Self {
            kind,
            number,
            text: text.into(),
            children: children.into(),
            count,
            depth,
        })
    }

    /// How many nodes the tree has.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// Whether it, or any node under it, passes a test.
    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.any(test))
    }

    /// Whether evaluating it may change anything.
    pub(crate) fn has_effects(&self) -> bool {
        self.any(&|node| match node.kind {
            Kind::Unary => matches!(&*node.text, b"++" | b"--"),
            Kind::Binary => {
                node.text.ends_with(b"=") && !matches!(&*node.text, b"==" | b"!=" | b"<=" | b">=")
            }
            kind => matches!(kind, Kind::Assign | Kind::Invoke | Kind::CallRoutine),
        })
    }

    pub(crate) fn words(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.text)
    }

    /// Its text, which must be a C identifier or a keyword.
    pub(super) fn spelling(&self) -> Result<String, String> {
        let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let starts_well = self
            .text
            .first()
            .is_some_and(|first| !first.is_ascii_digit());
        if starts_well && self.text.iter().all(is_letter) {
            return Ok(self.words().into_owned());
        }
        Err(format!(
            "`{}` needs a C identifier, and was given {:?}",
            self.kind.signature().name,
            self.words()
        ))
    }

    /// Its text, for a name that goes into the C just as it is.
    pub(super) fn identifier(&self) -> Result<String, String> {
        let name = self.spelling()?;
        let is_value = self.kind == Kind::Name && LIBRARY_VALUES.contains(&name.as_str());
        if is_keyword(&name) && !is_value && self.kind != Kind::Type {
            return Err(format!("`{name}` is a keyword of C"));
        }
        Ok(name)
    }

    /// The error for a node that stands where `wanted` should.
    pub(super) fn misplaced(&self, wanted: &str) -> String {
        format!(
            "`{}` stands where {wanted} should",
            self.kind.signature().name
        )
    }

    pub(super) fn of_kind(&self, kind: Kind) -> Result<&Self, String> {
        if self.kind == kind {
            Ok(self)
        } else {
            Err(self.misplaced(&format!("`{}`", kind.signature().name)))
        }
    }
}
