//! Symbols, initial data and relocations of an ELF object file.

use anyhow::{Context, Result, bail, ensure};
use goblin::elf::{Elf, Reloc, Sym, header, reloc, section_header as section, sym};
use rustc_hash::FxHashMap;

use super::{Slot, Target};

pub struct ObjectFile<'a> {
    bytes: &'a [u8],
    elf: Elf<'a>,
    symbols: Vec<Symbol<'a>>,
    by_name: FxHashMap<&'a str, usize>,
    /// The named objects and functions of each section, by address.
    by_section: FxHashMap<usize, Vec<usize>>,
    /// The absolute relocations of each section, by offset.
    relocations: FxHashMap<usize, Vec<Relocation>>,
    /// What the source calls the statics inside functions, by their symbols.
    source_names: FxHashMap<&'a str, &'a str>,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    pub name: &'a str,
    raw: Sym,
}

struct Relocation {
    offset: usize,
    size: usize,
    symbol: usize,
    addend: i64,
}

impl Symbol<'_> {
    pub fn is_defined(&self) -> bool {
        self.raw.st_shndx != section::SHN_UNDEF as usize
    }

    pub fn is_global(&self) -> bool {
        self.raw.st_bind() != sym::STB_LOCAL
    }

    pub fn is_function(&self) -> bool {
        self.raw.is_function()
    }

    pub fn is_object(&self) -> bool {
        matches!(self.raw.st_type(), sym::STT_OBJECT | sym::STT_COMMON)
    }

    pub fn size(&self) -> u64 {
        self.raw.st_size
    }
}

impl<'a> ObjectFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes).context("the compiler's output is not an ELF object")?;
        let symbol = |raw: Sym| Symbol {
            name: elf.strtab.get_at(raw.st_name).unwrap_or_default(),
            raw,
        };
        let symbols: Vec<_> = elf.syms.iter().map(symbol).collect();
        let mut file = Self {
            bytes,
            by_name: symbols
                .iter()
                .enumerate()
                .map(|(index, symbol)| (symbol.name, index))
                .collect(),
            by_section: FxHashMap::default(),
            relocations: FxHashMap::default(),
            source_names: FxHashMap::default(),
            symbols,
            elf,
        };
        for (index, symbol) in file.symbols.iter().enumerate() {
            if symbol.is_object() || symbol.is_function() {
                file.by_section
                    .entry(symbol.raw.st_shndx)
                    .or_default()
                    .push(index);
            }
        }
        for indices in file.by_section.values_mut() {
            indices.sort_by_key(|&index| file.symbols[index].raw.st_value);
        }
        file.relocations = file.read_relocations()?;
        Ok(file)
    }

    /// Makes addresses in a static inside a function go by its name, and not by its contents.
    pub fn name_local(&mut self, symbol: &'a str, name: &'a str) {
        self.source_names.insert(symbol, name);
    }

    pub fn symbols(&self) -> impl Iterator<Item = &Symbol<'a>> {
        let is_file = |symbol: &Symbol| symbol.raw.st_type() == sym::STT_FILE;
        self.symbols
            .iter()
            .filter(move |symbol| !symbol.name.is_empty() && !is_file(symbol))
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        self.by_name.get(name).map(|&index| &self.symbols[index])
    }

    /// The names of the global symbols that it defines.
    pub fn exports(&self) -> Vec<String> {
        let exported = self
            .symbols()
            .filter(|symbol| symbol.is_defined() && symbol.is_global());
        exported.map(|symbol| symbol.name.to_owned()).collect()
    }

    pub fn is_read_only(&self, symbol: &Symbol) -> bool {
        let Some(header) = self.elf.section_headers.get(symbol.raw.st_shndx) else {
            return false;
        };
        // Constants that hold addresses are written once by the loader, and then protected.
        !header.is_writable() || self.section_name(header).starts_with(".data.rel.ro")
    }

    /// The first `size` bytes of an object's initial value, with its address slots apart.
    pub fn value(&self, symbol: &Symbol, size: usize) -> (Vec<u8>, Vec<Slot>) {
        let start = symbol.raw.st_value as usize;
        let stored = self.section(symbol.raw.st_shndx).get(start..start + size);
        let mut bytes = stored.map_or_else(|| vec![0; size], <[u8]>::to_vec);
        let relocations = self.relocations_of(symbol.raw.st_shndx);
        let first = relocations.partition_point(|each| each.offset < start);
        let inside = relocations[first..]
            .iter()
            .take_while(|each| each.offset + each.size <= start + size);
        let slots = inside.map(|relocation| {
            let offset = relocation.offset - start;
            bytes[offset..offset + relocation.size].fill(0);
            Slot {
                offset: offset as u32,
                target: self.target(relocation),
            }
        });
        let slots = slots.collect();
        (bytes, slots)
    }

    /// The symbol whose address is the value of the pointer called `name`.
    pub fn pointee(&self, name: &str) -> Option<&Symbol<'a>> {
        let pointer = self.symbol(name)?.raw;
        let relocations = self.relocations_of(pointer.st_shndx);
        let at = relocations.binary_search_by_key(&(pointer.st_value as usize), |each| each.offset);
        Some(self.resolve(&relocations[at.ok()?])?.0)
    }

    /// A debugging section with its relocations applied; empty if there is none.
    pub fn debug_section(&self, name: &str) -> Result<Vec<u8>> {
        let headers = &self.elf.section_headers;
        let Some(index) = headers
            .iter()
            .position(|header| self.section_name(header) == name)
        else {
            return Ok(Vec::new());
        };
        let compressed = headers[index].sh_flags & u64::from(section::SHF_COMPRESSED) != 0;
        ensure!(
            !compressed,
            "the compiler compresses its debugging sections; add -gz=none to --cflags"
        );
        let mut bytes = self.section(index).to_vec();
        for relocation in self.relocations_of(index) {
            let base = self.symbols[relocation.symbol].raw.st_value;
            let value = base.wrapping_add_signed(relocation.addend).to_le_bytes();
            bytes[relocation.offset..][..relocation.size]
                .copy_from_slice(&value[..relocation.size]);
        }
        Ok(bytes)
    }

    fn section_name(&self, header: &section::SectionHeader) -> &str {
        self.elf
            .shdr_strtab
            .get_at(header.sh_name)
            .unwrap_or_default()
    }

    fn section(&self, index: usize) -> &'a [u8] {
        let range = self
            .elf
            .section_headers
            .get(index)
            .and_then(|header| header.file_range());
        range
            .and_then(|range| self.bytes.get(range))
            .unwrap_or_default()
    }

    fn relocations_of(&self, section: usize) -> &[Relocation] {
        self.relocations.get(&section).map_or(&[], Vec::as_slice)
    }

    fn read_relocations(&self) -> Result<FxHashMap<usize, Vec<Relocation>>> {
        let (narrow, wide) = absolute_relocations(self.elf.header.e_machine)?;
        let mut all = FxHashMap::default();
        for (index, entries) in &self.elf.shdr_relocs {
            let target = self.elf.section_headers[*index].sh_info as usize;
            let read = |entry: Reloc| {
                let size = if entry.r_type == narrow {
                    4
                } else {
                    (Some(entry.r_type) == wide).then_some(8)?
                };
                let offset = entry.r_offset as usize;
                let stored = self.section(target).get(offset..offset + size)?;
                let implicit = i32::from_le_bytes(*stored.first_chunk()?);
                let addend = entry.r_addend.unwrap_or(implicit.into());
                (entry.r_sym < self.symbols.len()).then_some(Relocation {
                    offset,
                    size,
                    symbol: entry.r_sym,
                    addend,
                })
            };
            let mut relocations: Vec<_> = entries.iter().filter_map(read).collect();
            relocations.sort_by_key(|each| each.offset);
            all.insert(target, relocations);
        }
        Ok(all)
    }

    /// The symbol that a relocation points into, and how far. Assemblers name a static by its section.
    fn resolve(&self, relocation: &Relocation) -> Option<(&Symbol<'a>, i64)> {
        let named = &self.symbols[relocation.symbol];
        if !named.is_defined() || named.is_object() || named.is_function() {
            return Some((named, relocation.addend));
        }
        let address = named.raw.st_value as i64 + relocation.addend;
        let candidates = self.by_section.get(&named.raw.st_shndx)?;
        let after =
            candidates.partition_point(|&index| self.symbols[index].raw.st_value as i64 <= address);
        let symbol = &self.symbols[candidates[after.saturating_sub(1)]];
        let offset = address - symbol.raw.st_value as i64;
        // `table - 1` and the end of `table` belong to it, when the section holds nothing else.
        let alone = symbol.size() == self.elf.section_headers.get(named.raw.st_shndx)?.sh_size;
        (alone || (0..symbol.size() as i64).contains(&offset)).then_some((symbol, offset))
    }

    /// Names that the compiler makes up have a dot.
    fn source_name(&self, symbol: &Symbol<'a>) -> Option<&'a str> {
        match symbol.name.contains('.') {
            true => self.source_names.get(symbol.name).copied(),
            false => Some(symbol.name),
        }
    }

    fn target(&self, relocation: &Relocation) -> Target {
        let resolved = self.resolve(relocation);
        if let Some((symbol, offset)) = resolved
            && let Some(name) = self.source_name(symbol)
        {
            return Target::Symbol {
                name: name.to_owned(),
                offset,
            };
        }
        let base = self.symbols[relocation.symbol].raw;
        let start = base.st_value.wrapping_add_signed(relocation.addend) as usize;
        let rest = self.section(base.st_shndx).get(start..).unwrap_or_default();
        let length = match resolved {
            Some((symbol, offset)) => (symbol.size() as i64 - offset) as usize,
            None => rest
                .iter()
                .position(|&byte| byte == 0)
                .map_or(rest.len(), |end| end + 1),
        };
        Target::Literal(rest[..length.min(rest.len())].to_vec())
    }
}

/// The relocation types that store a 4-byte and an 8-byte address.
fn absolute_relocations(machine: u16) -> Result<(u32, Option<u32>)> {
    Ok(match machine {
        header::EM_X86_64 => (reloc::R_X86_64_32, Some(reloc::R_X86_64_64)),
        header::EM_386 => (reloc::R_386_32, None),
        header::EM_AARCH64 => (reloc::R_AARCH64_ABS32, Some(reloc::R_AARCH64_ABS64)),
        header::EM_ARM => (reloc::R_ARM_ABS32, None),
        header::EM_RISCV => (reloc::R_RISCV_32, Some(reloc::R_RISCV_64)),
        _ => bail!(
            "objects for {} cannot be read",
            header::machine_to_str(machine)
        ),
    })
}
