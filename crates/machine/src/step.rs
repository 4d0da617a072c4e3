//! What an instruction computes, as a few steps that are the same for both architectures.
//!
//! A register has four parts, so that writing `al`, or the low lane of `xmm0`, leaves the rest as it was:
//!
//! | Register | Part 0 | Part 1 | Part 2 | Part 3 |
//! |---|---|---|---|---|
//! | general | bits 0–7 | 8–15 | 16–31 | 32–63 |
//! | vector | bits 0–31 | 32–63 | 64–127 | the rest |
//! | flags | carry | zero | overflow | sign and parity |
//!
//! A step may claim to read more than the instruction does, never less. An instruction that is not modelled is
//! [`Op::Opaque`], which reads and writes everything.

use smallvec::SmallVec;

use crate::instruction::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Register(pub u8);

impl Register {
    /// Scratch registers, which live within one instruction. `ADDRESS` also holds where an indirect jump goes.
    pub const ADDRESS: Self = Self(32);
    pub const LOADED: Self = Self(33);
    pub const RESULT: Self = Self(34);
    pub const CONDITION: Self = Self(35);
    /// The general registers, with their scratch ones, are numbered below this.
    pub const GENERAL_COUNT: usize = 36;
    pub const VECTOR_LOADED: Self = Self(68);
    pub const VECTOR_RESULT: Self = Self(69);
    pub const FLAGS: Self = Self(86);
    pub const COUNT: usize = 87;

    pub const fn general(number: u32) -> Self {
        Self(number as u8)
    }

    pub const fn vector(number: u32) -> Self {
        Self(36 + number as u8)
    }

    pub const fn mask(number: u32) -> Self {
        Self(70 + number as u8)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn is_general(self) -> bool {
        self.index() < Self::GENERAL_COUNT
    }

    pub fn is_vector(self) -> bool {
        matches!(self.0, 36..70)
    }

    pub fn is_mask(self) -> bool {
        matches!(self.0, 70..86)
    }

    pub fn is_scratch(self) -> bool {
        matches!(self.0, 32..36 | 68..70)
    }

    /// The parts that hold the register's low `bytes` bytes.
    pub fn parts(self, bytes: usize) -> Parts {
        let units = if self.is_vector() { bytes.div_ceil(4) } else { bytes };
        match units {
            0 | 1 => 0b0001,
            2 => 0b0011,
            3 | 4 => 0b0111,
            _ => ALL,
        }
    }

    pub fn read(self) -> Input {
        Input::Register(self, ALL)
    }

    pub fn read_low(self, bytes: usize) -> Input {
        Input::Register(self, self.parts(bytes))
    }

    pub fn write(self) -> Output {
        self.write_parts(ALL)
    }

    /// Leaves the other parts alone.
    pub fn write_parts(self, parts: Parts) -> Output {
        Output { register: self, parts, zeroed: 0, incidental: false }
    }

    /// Writes the low bytes and zeroes the rest.
    pub fn write_low(self, bytes: usize) -> Output {
        let parts = self.parts(bytes);
        Output { zeroed: ALL & !parts, ..self.write_parts(parts) }
    }
}

/// A set of a register's parts.
pub(crate) type Parts = u8;
pub(crate) const ALL: Parts = 0b1111;
pub(crate) const CARRY: Parts = 0b0001;
pub(crate) const ZERO: Parts = 0b0010;
pub(crate) const OVERFLOW: Parts = 0b0100;
pub(crate) const SIGN: Parts = 0b1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Register(Register, Parts),
    Number(u64),
    /// What the instruction's reference in this field gives.
    Reference(Field),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub register: Register,
    pub parts: Parts,
    pub zeroed: Parts,
    /// The parts are filled only because the encoding must fill them, as the upper lanes of scalar arithmetic are.
    pub incidental: bool,
}

/// A test of the flags, named by what it means after a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Condition {
    Equal,
    Below,
    Above,
    Less,
    Greater,
    Negative,
    Overflow,
    Parity,
}

impl Condition {
    /// The same test after the comparison's operands are swapped.
    pub fn mirrored(self) -> Option<Self> {
        match self {
            Self::Equal => Some(Self::Equal),
            Self::Below => Some(Self::Above),
            Self::Above => Some(Self::Below),
            Self::Less => Some(Self::Greater),
            Self::Greater => Some(Self::Less),
            Self::Negative | Self::Overflow | Self::Parity => None,
        }
    }

    fn flags(self) -> Parts {
        match self {
            Self::Equal => ZERO,
            Self::Below => CARRY,
            Self::Above => CARRY | ZERO,
            Self::Less => SIGN | OVERFLOW,
            Self::Greater => SIGN | OVERFLOW | ZERO,
            Self::Negative | Self::Parity => SIGN,
            Self::Overflow => OVERFLOW,
        }
    }
}

/// Truth tables. Bit `2 * first + second` is the result for those two input bits.
pub(crate) const AND: u8 = 0b1000;
pub(crate) const OR: u8 = 0b1110;
pub(crate) const XOR: u8 = 0b0110;
pub(crate) const ONLY_FIRST: u8 = 0b0100;
pub(crate) const ONLY_SECOND: u8 = 0b0010;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// Between registers of one kind, part by part.
    Copy,
    /// A logical operation on vectors, part by part, named by its truth table.
    Bitwise(u8),
    /// A logical operation on integers, named by its truth table, and the flags that its result sets.
    Logic {
        table: u8,
        bytes: u8,
    },
    /// `first + second * scale + third`.
    Sum {
        bytes: u8,
        scale: i64,
    },
    Extend {
        from: u8,
        signed: bool,
    },
    /// The flags of an integer subtraction.
    Compare {
        bytes: u8,
    },
    Test {
        condition: Condition,
        negated: bool,
    },
    /// Whether the input has one of these bits set.
    AnyBit {
        mask: u64,
        negated: bool,
    },
    /// `if first { second } else { third }`.
    Select,
    /// The first input is the address. `variant` holds whatever else the access depends on.
    Load {
        bytes: u8,
        variant: u32,
    },
    Store {
        bytes: u8,
        variant: u32,
    },
    /// A multiple of the scalable vector length, and its value for vectors of 32 bytes.
    Scalable {
        code: u32,
        typical: i64,
    },
    /// Any other function of the inputs. If it `commutes`, its first two inputs may be swapped.
    Native {
        code: u32,
        variant: u32,
        commutes: bool,
        traps: bool,
    },
    /// The outputs list only the general registers that it is known to change.
    Opaque,
}

impl Op {
    pub fn native(code: u32, variant: u32) -> Self {
        Self::Native { code, variant, commutes: false, traps: false }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub op: Op,
    pub inputs: SmallVec<[Input; 4]>,
    pub outputs: SmallVec<[Output; 2]>,
}

/// The steps of one instruction. A branch leaves its condition in [`Register::CONDITION`].
#[derive(Default)]
pub(crate) struct Steps(pub Vec<Step>);

impl Steps {
    pub fn push(&mut self, op: Op, inputs: &[Input], outputs: &[Output]) {
        self.0.push(Step {
            op,
            inputs: SmallVec::from_slice(inputs),
            outputs: SmallVec::from_slice(outputs),
        });
    }

    pub fn copy(&mut self, from: Input, to: Output) {
        self.push(Op::Copy, &[from], &[to]);
    }

    /// `to = from + amount`, in 64 bits.
    pub fn offset(&mut self, from: Input, amount: i64, to: Register) {
        let inputs = [from, Input::Number(0), Input::Number(amount as u64)];
        self.push(Op::Sum { bytes: 8, scale: 1 }, &inputs, &[to.write()]);
    }

    pub fn test(&mut self, condition: Condition, negated: bool) {
        let flags = Input::Register(Register::FLAGS, condition.flags());
        self.push(Op::Test { condition, negated }, &[flags], &[Register::CONDITION.write()]);
    }
}

/// A set of registers.
#[derive(Clone, Copy)]
pub(crate) struct Registers(u128);

impl Registers {
    pub const NONE: Self = Self(0);

    /// Adds `count` registers, from `first` on.
    pub const fn with(self, first: Register, count: u32) -> Self {
        Self(self.0 | ((1 << count) - 1) << first.0)
    }

    pub fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Register> {
        let rest = std::iter::successors(Some(self.0), |&set| Some(set & set.wrapping_sub(1)));
        rest.take_while(|&set| set != 0).map(|set| Register(set.trailing_zeros() as u8))
    }
}

/// What the registers mean at a call.
pub(crate) struct Convention {
    /// Those that a callee may read, the hidden arguments included.
    pub arguments: Registers,
    pub results: Registers,
    /// Those that a callee gives back unchanged.
    pub preserved: Registers,
    pub stack_pointer: Register,
    /// In a function that copies the stack pointer to it.
    pub frame_pointer: Register,
}
