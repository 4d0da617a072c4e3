//! What released versions have stored. A change to a figure here makes users' files stale.

use primrose_ir::text::parse;
use primrose_ir::*;

/// Every kind of operation, type, place, edge and terminator.
const EVERY_KIND: &str = r#"
global @g size(4)

func @operations(%p: ptr, %x: i32, %y: f64, %c: bool) -> i32 {
    local $l size(8) escaped
    %a = address ptr [$l, 8, ?]
entry:
    %b = load u8 [%p + %x * 4 of 9, -8, 8 volatile]
    store [@g, 0, 32 atomic], -7:i32
    fence
    %d = fma f64 %y, 1.5:f64, undef:f64
    %e = select ptr %c, %a, null
    asm void "nop"(%e)
    %f = call i32 @callee(%b, -1:i128)
    %h = call opaque %p()
    %i = opaque i32 "part"(%h) none
    br %c, left, join
left:
    jump join
join:
    %j = phi i32 [entry: %f, left: %i]
    %k = phi f64 [entry: %d, left: %y]
    ret %j
}

func @edges(%x: i32, %c: bool) -> void {
entry:
    call void @callee()
    jump choose exception handler abnormal computed
choose:
    switch %x [1..4, 9: test] [default: computed]
test:
    br %c, choose, done
computed:
    goto done, handler
handler:
    unreachable
done:
    ret
}
"#;

const TYPES: &str = "void,bool,i8,i16w,i32t,u1,u64u,u128t,ptr,ptr32,f16,bf16,f32,f64,f80,f128,opaque,\
                     <16 x bool>,<4 x i32>,<2 x u64>,<vscale 4 x f32>";
const UNARY: &str =
    "copy convert bitcast neg not abs popcount clz ctz bswap sqrt floor ceil trunc round rint";
const BINARY: &str = "add sub mul div rem and or xor shl shr rotl rotr min max ptradd ptrdiff \
                      eq ne lt le gt ge ltgt ordered unordered unlt uneq unle ungt unge";

#[test]
fn hashes_keep_their_released_values() {
    let types: String = TYPES.split(',').map(|ty| format!("call {ty} @callee()\n")).collect();
    let unary: String = UNARY.split(' ').map(|word| format!("{word} i32 %x\n")).collect();
    let binary: String = BINARY.split(' ').map(|word| format!("{word} i32 %x, %x\n")).collect();
    let function = |name, body| format!("func @{name}(%x: i32) -> void {{\nentry:\n{body}ret\n}}\n");
    let text = [EVERY_KIND.to_owned(), function("types", types), function("words", unary + &binary)].concat();
    let module = parse(&text).unwrap();
    let hashes = |function| (Signature::of(&module, function).hash, fingerprint(&module, function));
    let hashes = module.functions.values().map(hashes).map(|(a, b)| format!("{a:016x} {b:016x}"));
    assert_eq!(
        hashes.collect::<Vec<_>>(),
        [
            "d0baf21931d07598 5505d5787c097983",
            "abd38d0c06880ee1 5010d75f1b2ea037",
            "e02d5ec5fcb314d1 dbd8c4617f0ae156",
            "69252135e5b9053e f41d6a2719852521"
        ]
    );
}

#[test]
fn the_parts_of_stored_bodies_keep_their_bytes() {
    fn bytes(value: impl serde::Serialize) -> Vec<u8> {
        postcard::to_stdvec(&value).unwrap()
    }
    assert_eq!(bytes([Overflow::Wraps, Overflow::Undefined, Overflow::Traps]), [0, 1, 2]);
    assert_eq!(bytes([Effects::None, Effects::Reads, Effects::Writes]), [0, 1, 2]);
    for (declaration, expected) in [
        ("declare @f reads noreturn nonnull(7)", &[0, 1, 1, 0, 0, 1, 7][..]),
        ("declare @f returns_twice", &[0, 2, 0, 1, 0, 0]),
        (
            r#"global @f size(4) private aliased table("09") unknown(2..3)"#,
            &[1, 1, 4, 0, 1, 1, 1, 9, 1, 2, 3],
        ),
    ] {
        assert_eq!(bytes(&parse(declaration).unwrap()[Symbol::new(0)].kind), expected, "{declaration}");
    }
    let flags = "null_is_valid pointers_wrap non_call_exceptions finite_math no_signed_zeros dynamic_rounding \
                 reassociate contract excess_precision";
    for (position, flag) in flags.split(' ').enumerate() {
        let module = parse(&format!("func @f() {flag} {{\nentry:\nret\n}}")).unwrap();
        let expected: Vec<_> = (0..9).map(|index| u8::from(index == position)).collect();
        assert_eq!(bytes(module[Func::new(0)].semantics), expected, "{flag}");
    }
}
