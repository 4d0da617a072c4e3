//! The text form, the verifier, serialisation and signatures.

use primrose_ir::text::parse;
use primrose_ir::*;

const EVERYTHING: &str = r#"declare @f nonnull(0, 2) interposable
declare @"odd name" reads noreturn returns_twice returns_nonnull weak
global @g size(4) private aliased table("01ff0000") unknown(2..4)

func @f(%0: ptr "p", %1: i8w, %2: <vscale 4 x f32>, ...) -> u128t null_is_valid contract at "a \"b\".c":1:2 {
    local $l0 size(8) escaped "x"
    %3 = address ptr [$l0, 8, ?]
b0 freq(1.0):
    %4 = load u1u [%0 + %1 * 4 of 9, -8, 1 volatile] ".y" at "a \"b\".c":3:0
    store [@g, 0, 32 atomic], -0.0:f32
    fence
    %7 = fma <vscale 4 x f32> %2, %2, undef:<vscale 4 x f32>
    %8 = unlt bool NaN:f64, -inf:f64
    %9 = select ptr %8, %3, null
    asm void "nop\n"(%9)
    call void @"odd name"(true)
    jump b1 exception b3 abnormal b2
b1:
    %12 = phi i8w [b0: %1, b1: %13]
    %13 = rotl i8w %12, 255:u8
    switch %13 [-128..-2, 5: b1] [default: b2]
b2:
    %14 = call opaque %0()
    %15 = opaque u128t "part"(%14) none
    ret %15
b3:
    goto b2, b4
b4:
    unreachable
}
"#;

#[test]
fn text_and_bytes_round_trip() {
    let module = parse(EVERYTHING).unwrap();
    verify(&module).unwrap();
    assert_eq!(module.to_string(), EVERYTHING);
    assert_eq!(parse(&EVERYTHING.replace('\n', " ; note\r\n\r\n")).unwrap().to_string(), EVERYTHING);
    let stored: Module = postcard::from_bytes(&postcard::to_stdvec(&module).unwrap()).unwrap();
    assert_eq!(stored.to_string(), EVERYTHING);
    assert_eq!(stored.lookup("g"), module.lookup("g"));
}

#[test]
fn damaged_input_is_refused_without_a_panic() {
    let bytes = postcard::to_stdvec(&parse(EVERYTHING).unwrap()).unwrap();
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..5000 {
        let mut text = EVERYTHING.to_owned();
        let at = rng.usize(..text.len() - 3);
        text.replace_range(
            at..at + rng.usize(0..3),
            ["", "1", "%", "\"", "é", "\n", "]", "-"][rng.usize(..8)],
        );
        refused += usize::from(!parse(&text).is_ok_and(|module| verify(&module).is_ok()));
        let mut bytes = bytes.clone();
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..20);
        refused += usize::from(!postcard::from_bytes(&bytes).is_ok_and(|module| verify(&module).is_ok()));
    }
    assert!(refused > 5000, "{refused}");
}

fn function(body: &str) -> String {
    format!("func @f(%x: i32, %c: bool) -> i32 {{\na:\n{}\n}}", body.replace(" / ", "\n"))
}

#[test]
fn syntax_errors_have_a_line_and_a_column() {
    for (body, error) in [
        ("%y = frob i32 %x", "3:6: `frob` is no instruction or terminator"),
        ("%y = add i129 %x, %x", "3:10: expected a type"),
        ("ret 128:i8", "3:5: expected an integer that fits `i8`"),
        ("ret %y", "3:6: `%y` is never defined"),
        ("%x = neg i32 %x", "3:2: `%x` is defined twice"),
        ("jump b", "3:6: there is no block `b`"),
        ("jump b / b: / %y = phi i32 [] / ret", "5:6: a phi needs one argument for each edge into its block"),
        ("fence", "4:1: expected an instruction or a terminator"),
    ] {
        assert_eq!(parse(&function(body)).unwrap_err().to_string(), error);
    }
}

#[test]
fn the_verifier_names_what_is_wrong() {
    for (body, error) in [
        ("%y = add i32 %x, 1:u32 / ret %y", "wrong types"),
        ("%y = neg i32 %y / ret %y", "not defined on every way"),
        ("br %c, b, c / b: / %y = neg i32 %x / jump c / c: / ret %y", "not defined on every way"),
        ("br %x, b, b / b: / ret", "not on a boolean"),
        ("switch %x [1..4: b] [4: b] / b: / ret", "overlap"),
        ("ret %c", "returns the wrong type"),
        ("jump a", "leads to the entry"),
    ] {
        let message = verify(&parse(&function(body)).unwrap()).unwrap_err().to_string();
        assert!(message.contains(error), "{body}: {message}");
    }
}

#[test]
fn signatures_ignore_numbering_and_see_structure() {
    let signature = |body: &str| {
        let module = parse(&function(body)).unwrap();
        Signature::of(&module, &module[Func::new(0)])
    };
    let body = "%t = lt bool %x, 0:i32 / br %t, b, c / b: / %y = call i32 @g(%x) / ret %y / c: / ret %x";
    let reordered = "%u = lt bool %x, 0:i32 / br %u, q, p / p: / ret %x / q: / %z = call i32 @g(%x) / ret %z";
    assert_eq!(signature(body), signature(reordered));
    for (old, new) in [("lt", "le"), ("@g", "@h"), ("(%x)", "(%x, %x)"), ("b, c", "c, b")] {
        assert_ne!(signature(body), signature(&body.replace(old, new)), "{new}");
    }
}

#[test]
fn tables_give_only_known_bits() {
    let table = Table { bytes: vec![0xf0, 0x0a, 0, 0, 7], unknown: vec![(2, 4)] };
    assert_eq!([table.read(4, 8), table.read(32, 8)], [Some(0xaf), Some(7)]);
    assert_eq!([table.read(9, 8), table.read(24, 8), table.read(32, 9)], [None; 3]);
}

#[test]
fn use_lists_have_each_use_in_order() {
    let module = parse(&function("%y = add i32 %x, %x / ret %x")).unwrap();
    let function = &module[Func::new(0)];
    let (uses, add) = (Uses::new(function), function[function.entry()].insts[0]);
    assert_eq!(
        uses.of(function.params[0]),
        [User::Inst(add), User::Inst(add), User::Terminator(function.entry())]
    );
    assert_eq!(uses.of(add), []);
}

#[test]
fn a_subtraction_is_spelled_as_one() {
    for (sum, spelled) in [
        ("u32 1:u32, 4294967034:u32", "1 - 262"),
        ("i8 1:i8, -128:i8", "1 - 128"),
        ("i8 1:i8, 127:i8", "1 + 127"),
    ] {
        let module = parse(&function(&format!("%y = add {sum} / ret"))).unwrap();
        let function = &module[Func::new(0)];
        assert_eq!(
            Spelling { module: &module, function, quotes: None }.value(function[function.entry()].insts[0]),
            spelled
        );
    }
}
