//! Mutated source never panics the assembler, its messages, the listing or the linker.
//! `VAXEQ_FUZZ_ROUNDS` makes the run longer.

use fastrand::Rng;
use vaxeq_vax::asm::{self, Listing, Options};
use vaxeq_vax::{diagnostic, link};

const SEED: &str = r"	.TITLE	FUZZ
	.IDENT	/1/
	.MACRO	PUT A,B=<1,2>,?L
	.NARG	N
	.NTYPE	T,A
	.IIF	DIF <A>,<R0>, MOVL A,R0
	.IRP	X,<B>
	.BYTE	X+%LENGTH(A)[2]
	.ENDR
	.IF	GT %LOCATE(<(>,A)-1
	.ASCIC	/%EXTRACT(0,N,A)/<N>
	.IFF
	BRB	L
	.ENDC
L:	.ENDM	PUT
	.PSECT	OFFSETS,ABS
KEY:	.BLKL	1
	.PSECT	DATA,OVR,NOEXE,LONG
D::	.ASCID	/text/-	; comment
	<10>
	.ALIGN	LONG,1
	.QUAD	-1
	.DOUBLE	1.5E3
	.PACKED	-123,P
	.ADDRESS D,E*2
	.=.-2
	.SAVE	LOCAL_BLOCK
	.PSECT	CODE
	.WEAK	E
	.OPDEF	NEW ^X1FF,RL,BW
	.ENTRY	GO,^M<R2>
	PUT	@4(AP)[R1],B=\P
1$:	MOVF	#0.5,W^F(R2)
	NEW	G^E,1$
	POPL	-(R3)
	.MASK	GO
	.REPT	2
	.IRPC	C,ab
	.WORD	^A/C/@F
	.ENDR
	.ENDR
	.RESTORE
F=^C<G-KEY>&7
G=1
	.PRINT	F ; done
	.END	GO
";

fn mutate(text: &mut Vec<u8>, rng: &mut Rng) {
    const NUMBERS: [&str; 6] = ["0", "-1", "65536", "2147483647", "4294967296", "1E99"];
    const PUNCTUATION: &[u8] = b"<>^%-;:=,'\\()[]#@.$?/ \n\n\0\r\xE9";
    let at = rng.usize(..=text.len());
    let end = text.len().min(at + rng.usize(..12));
    let from = rng.usize(..SEED.len());
    match rng.u8(..12) {
        0..3 => drop(text.drain(at..end)),
        3..6 => text.insert(at, PUNCTUATION[rng.usize(..PUNCTUATION.len())]),
        6..8 => drop(text.splice(at..end, SEED.bytes().skip(from).take(rng.usize(..30)))),
        8..10 => {
            if let Some(digit) = (at..text.len()).find(|&at| text[at].is_ascii_digit()) {
                text.splice(digit..=digit, NUMBERS[rng.usize(..NUMBERS.len())].bytes());
            }
        }
        10 => text.insert(at, rng.u8(..)),
        _ => text.truncate(at),
    }
}

fn as_records(text: &[u8]) -> Vec<u8> {
    let record = |line: &[u8]| {
        [
            &(line.len() as u16).to_le_bytes(),
            line,
            &[0][..line.len() % 2],
        ]
        .concat()
    };
    text.split(|&byte| byte == b'\n').flat_map(record).collect()
}

/// Whether the text assembled.
fn exercise(text: &[u8]) -> bool {
    match asm::assemble("fuzz", text, &Options::default()) {
        Ok(assembly) => {
            assert!(Listing(&assembly).to_string().starts_with("Module"));
            diagnostic::render_all(&assembly.warnings, &assembly.sources);
            let _ = link::link(&[&assembly.module], &link::Options::default());
            true
        }
        Err(report) => {
            assert!(report.to_string().contains("error"));
            false
        }
    }
}

#[test]
fn mutated_source_never_panics() {
    assert!(exercise(SEED.as_bytes()));
    let rounds = std::env::var("VAXEQ_FUZZ_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap());
    let mut assembled = 0;
    for round in 0..rounds {
        let mut rng = Rng::with_seed(round);
        let mut text = if round % 8 == 0 {
            as_records(SEED.as_bytes())
        } else {
            SEED.into()
        };
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut text, &mut rng));
        let outcome = std::panic::catch_unwind(|| exercise(&text));
        assembled +=
            u64::from(outcome.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&text))));
    }
    assert!(
        assembled > rounds / 50,
        "too few mutants reach the second pass"
    );
}
