//! The macros of each system service, made from its line in `services.txt`: `$NAME_S` pushes
//! arguments and calls, `$NAME_G` calls with a list, `$NAME` lays a list out, and `$NAMEDEF` names
//! the offsets in it.

const TABLE: &str = include_str!("services.txt");

/// RMS services that take a file access block, and those that take a record access block.
const FILE_SERVICES: &str =
    "CLOSE CREATE DISPLAY ENTER ERASE EXTEND MODIFY OPEN PARSE REMOVE SEARCH";
const RECORD_SERVICES: &str = "CONNECT DELETE DISCONNECT FIND FLUSH FREE GET NXTVOL PUT READ \
                               RELEASE REWIND SPACE TRUNCATE UPDATE WAIT WRITE";

pub(super) fn macro_text(name: &str) -> Option<String> {
    let bare = name.strip_prefix('$')?;
    let with_suffix = |suffix| Service::find(bare.strip_suffix(suffix)?);
    let lines = rms_call(bare)
        .or_else(|| Some(with_suffix("")?.list_form()))
        .or_else(|| Some(with_suffix("_S")?.stack_form()))
        .or_else(|| Some(with_suffix("_G")?.general_form()))
        .or_else(|| Some(with_suffix("DEF")?.offsets()))?;
    Some(format!(".MACRO {name} {}\n.ENDM\n", lines.join("\n\t")))
}

fn rms_call(service: &str) -> Option<Vec<String>> {
    let (block, _) = [("FAB", FILE_SERVICES), ("RAB", RECORD_SERVICES)]
        .into_iter()
        .find(|(_, services)| services.split(' ').any(|known| known == service))?;
    Some(vec![
        format!("{block},ERR,SUC"),
        format!("$RMSCALL {service},<{block}>,<ERR>,<SUC>"),
    ])
}

/// Each form is the macro's formal arguments and then the lines of its body.
struct Service<'a> {
    name: &'a str,
    /// The arguments in order, alone or in the pairs that one `CLRQ` may push.
    groups: Vec<Vec<Argument>>,
}

impl<'a> Service<'a> {
    fn find(name: &'a str) -> Option<Self> {
        let words = TABLE.lines().find_map(|line| {
            let mut words = line.split(' ');
            let mut names = words.next()?.split(',');
            names.any(|known| known == name).then_some(words)
        })?;
        let groups = words.map(|group| group.split('+').map(Argument::parse).collect());
        Some(Self {
            name,
            groups: groups.collect(),
        })
    }

    fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.groups.iter().flatten()
    }

    /// Old keywords come last, so that they take no position.
    fn formals(&self, default: impl Fn(&Argument) -> String) -> String {
        let new = self
            .arguments()
            .map(|a| format!("{}={}", a.name, default(a)));
        let old = self
            .arguments()
            .filter_map(|a| a.old_name.map(str::to_owned));
        new.chain(old).collect::<Vec<_>>().join(",")
    }

    fn call(&self, opcode: &str, operand: &str) -> [String; 2] {
        [
            format!(".GLOBAL SYS${}", self.name),
            format!("{opcode} {operand},G^SYS${}", self.name),
        ]
    }

    fn stack_form(&self) -> Vec<String> {
        let mut lines = vec![self.formals(Argument::default_operand)];
        for group in self.groups.iter().rev() {
            let pushes = group
                .iter()
                .rev()
                .flat_map(|a| a.each_keyword(|k| a.push(k)));
            if let [first, second] = &group[..] {
                lines.push(format!(
                    ".IF IDENTICAL <{},{}>,<{},{}>",
                    first.keywords(),
                    second.keywords(),
                    first.default_operand(),
                    second.default_operand()
                ));
                lines.extend(["CLRQ -(SP)".into(), ".IF_FALSE".into()]);
                lines.extend(pushes.chain([".ENDC".into()]));
            } else {
                lines.extend(pushes);
            }
        }
        lines.extend(self.call("CALLS", &format!("#{}", self.arguments().count())));
        lines
    }

    fn general_form(&self) -> Vec<String> {
        let mut lines = vec!["LIST".to_owned()];
        lines.extend(self.call("CALLG", "LIST"));
        lines
    }

    fn list_form(&self) -> Vec<String> {
        let mut lines = vec![
            self.formals(|argument| argument.default.to_owned()),
            format!("${}DEF", self.name),
            format!(".LONG {}", self.arguments().count()),
        ];
        for argument in self.arguments() {
            let directive = match argument.passing {
                Passing::Address(_) => ".ADDRESS",
                Passing::Long | Passing::Word => ".LONG",
            };
            lines.extend(argument.each_keyword(|keyword| format!("{directive} {keyword}")));
        }
        lines
    }

    fn offsets(&self) -> Vec<String> {
        let names: Vec<_> = self.arguments().map(|argument| argument.name).collect();
        vec![
            "$GBL".to_owned(),
            format!("$OFFDEF {},<{}>", self.name, names.join(",")),
        ]
    }
}

struct Argument {
    name: &'static str,
    old_name: Option<&'static str>,
    passing: Passing,
    default: &'static str,
}

enum Passing {
    Long,
    Word,
    /// With the letter of the data type that it points at.
    Address(&'static str),
}

impl Argument {
    fn parse(word: &'static str) -> Self {
        let (word, default) = word.split_once('=').unwrap_or((word, "0"));
        let (names, passing) = match word.split_once(':') {
            None => (word, Passing::Long),
            Some((names, "w")) => (names, Passing::Word),
            Some((names, address)) => (names, Passing::Address(&address[1..])),
        };
        let (name, old_name) = match names.split_once('|') {
            Some((name, old_name)) => (name, Some(old_name)),
            None => (names, None),
        };
        Self {
            name,
            old_name,
            passing,
            default,
        }
    }

    fn default_operand(&self) -> String {
        match self.passing {
            Passing::Address(_) => self.default.to_owned(),
            Passing::Long | Passing::Word => format!("#{}", self.default),
        }
    }

    /// Text that expands to the default only if neither keyword was given.
    fn keywords(&self) -> String {
        match self.old_name {
            Some(old_name) => format!("{}''{old_name}", self.name),
            None => self.name.to_owned(),
        }
    }

    /// The line that uses the argument, under whichever keyword the caller gave.
    fn each_keyword(&self, line: impl Fn(&str) -> String) -> Vec<String> {
        match self.old_name {
            Some(old_name) => vec![
                format!(".IIF BLANK <{old_name}>, {}", line(self.name)),
                format!(".IIF NOT_BLANK <{old_name}>, {}", line(old_name)),
            ],
            None => vec![line(self.name)],
        }
    }

    fn push(&self, keyword: &str) -> String {
        match self.passing {
            Passing::Long => format!("PUSHL {keyword}"),
            Passing::Word => format!("MOVZWL {keyword},-(SP)"),
            Passing::Address(context) => format!("$PUSHADR <{keyword}>,{context}"),
        }
    }
}
