//! The source's types, from debug information, and the search for the part of an object that an access means.
//!
//! A cast of a pointer leaves no trace in the IR, so a type may not be the one that the code uses. That costs at worst
//! a name or a proof: nothing but spellings and signs comes from here, and either sign is a true view of the bits.

use std::io::Write;
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::api::{Context, Metadata, Tag};
use crate::export::body::Sign;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ShapeId(u32);

const UNKNOWN: ShapeId = ShapeId(0);

struct Shape {
    bits: u64,
    form: Form,
}

#[derive(Clone)]
enum Form {
    Unknown,
    Integer(Sign),
    Float,
    /// Its target is read only when it is needed, since types may form cycles.
    Pointer(Option<Metadata>),
    Array(ShapeId),
    Record {
        name: &'static [u8],
        members: Rc<[Member]>,
    },
}

struct Member {
    /// Empty for a base class, and for an anonymous structure or union.
    name: &'static [u8],
    offset: u64,
    /// The width of a bit-field.
    width: Option<u64>,
    shape: ShapeId,
}

/// What the code takes a part of an object for. Sizes are in bits.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Integer(u64),
    Float(u64),
    Pointer,
    BitField(u64),
    Array { bits: u64, stride: u64 },
    Record { bits: u64, name: &'a [u8] },
}

pub struct Shapes {
    context: Context,
    char_is_signed: bool,
    all: Vec<Shape>,
    read: FxHashMap<Metadata, ShapeId>,
    /// The records read so far, by name and size. Namesakes cancel out.
    records: FxHashMap<(&'static [u8], u64), Option<ShapeId>>,
    has_read_casts: bool,
}

/// Without the arguments of a template.
fn stem(name: &[u8]) -> &[u8] {
    name.split_str("<").next().unwrap_or(name)
}

/// The source's name for a record, from LLVM's, such as `class.std::vector.12`.
pub fn record_name(name: &[u8]) -> &[u8] {
    let scoped = name.split_str(".").nth(1).unwrap_or_default();
    scoped.rsplit_str("::").next().unwrap_or(scoped)
}

impl Shapes {
    pub fn new(context: Context, char_is_signed: bool) -> Self {
        let (all, (read, records)) = (vec![Shape { bits: 0, form: Form::Unknown }], Default::default());
        Self { context, char_is_signed, all, read, records, has_read_casts: false }
    }

    fn get(&self, shape: ShapeId) -> &Shape {
        &self.all[shape.0 as usize]
    }

    fn add(&mut self, bits: u64, form: Form) -> ShapeId {
        self.all.push(Shape { bits, form });
        ShapeId(self.all.len() as u32 - 1)
    }

    /// The name of a variable, and its shape.
    pub fn variable(&mut self, variable: Metadata) -> (&'static [u8], ShapeId) {
        (variable.variable_name(self.context), self.of(variable.inner_type(self.context)))
    }

    /// Those of a function's result and parameters.
    pub fn signature(&mut self, subprogram: Metadata) -> Vec<ShapeId> {
        let context = self.context;
        let types = subprogram.inner_type(context).into_iter().flat_map(|ty| ty.listed_types(context));
        types.map(|ty| self.of(ty)).collect()
    }

    fn of(&mut self, ty: Option<Metadata>) -> ShapeId {
        let Some(ty) = ty else { return UNKNOWN };
        if let Some(&known) = self.read.get(&ty) {
            return known;
        }
        let (context, bits, name) = (self.context, ty.size_in_bits(), ty.type_name());
        let shape = match ty.tag() {
            Tag::BASIC => self.add(bits, self.basic(name)),
            Tag::POINTER | Tag::REFERENCE | Tag::RVALUE_REFERENCE => {
                self.add(bits, Form::Pointer(ty.inner_type(context)))
            }
            Tag::CONST | Tag::VOLATILE | Tag::RESTRICT | Tag::ATOMIC | Tag::ENUMERATION => {
                self.of(ty.inner_type(context))
            }
            Tag::TYPEDEF => {
                let shape = self.of(ty.inner_type(context));
                if matches!(self.get(shape).form, Form::Record { name: [], .. }) {
                    self.index(name, shape);
                }
                shape
            }
            Tag::ARRAY => {
                let element = self.of(ty.inner_type(context));
                let array = |inner, length: u64| {
                    self.add(length.saturating_mul(self.get(inner).bits), Form::Array(inner))
                };
                ty.dimensions(context).into_iter().rev().fold(element, array)
            }
            Tag::STRUCTURE | Tag::CLASS | Tag::UNION => {
                let members =
                    ty.listed_types(context).flatten().filter_map(|member| self.member(member)).collect();
                let shape = self.add(bits, Form::Record { name: stem(name), members });
                self.index(stem(name), shape);
                shape
            }
            _ => UNKNOWN,
        };
        self.read.insert(ty, shape);
        shape
    }

    /// The C interface does not give its encoding.
    fn basic(&self, name: &[u8]) -> Form {
        match name {
            b"char" => Form::Integer(Some(self.char_is_signed)),
            b"bool" | b"_Bool" | b"char8_t" | b"char16_t" | b"char32_t" => Form::Integer(Some(false)),
            b"wchar_t" => Form::Integer(None),
            b"complex" => Form::Unknown,
            _ if ["loat", "double", "fp16", "bf16"].iter().any(|part| name.contains_str(part)) => Form::Float,
            _ => Form::Integer(Some(!name.contains_str("unsigned"))),
        }
    }

    fn member(&mut self, member: Metadata) -> Option<Member> {
        (matches!(member.tag(), Tag::MEMBER | Tag::INHERITANCE) && !member.lies_elsewhere()).then(|| Member {
            name: member.type_name(),
            offset: member.offset_in_bits(),
            width: member.is_bit_field().then(|| member.size_in_bits()),
            shape: self.of(member.inner_type(self.context)),
        })
    }

    fn index(&mut self, name: &'static [u8], shape: ShapeId) {
        let key = (name, self.get(shape).bits);
        self.records.entry(key).and_modify(|known| *known = None).or_insert(Some(shape));
    }

    /// The record that the code has cast a pointer to.
    pub fn record_named(
        &mut self,
        name: &'static [u8],
        bits: u64,
        within: Option<Metadata>,
    ) -> Option<ShapeId> {
        if let Some(subprogram) = within.filter(|_| !self.has_read_casts) {
            self.has_read_casts = true;
            for ty in subprogram.retained_types(self.context) {
                let shape = self.of(Some(ty));
                self.target(shape);
            }
        }
        *self.records.get(&(name, bits))?
    }

    pub fn bits(&self, shape: ShapeId) -> u64 {
        self.get(shape).bits
    }

    pub fn sign(&self, shape: ShapeId) -> Sign {
        if let Form::Integer(sign) = self.get(shape).form { sign } else { None }
    }

    /// What a pointer points to, or an array holds.
    pub fn target(&mut self, shape: ShapeId) -> Option<ShapeId> {
        match self.get(shape).form {
            Form::Pointer(target) => Some(self.of(target)).filter(|&target| target != UNKNOWN),
            Form::Array(element) => Some(element),
            _ => None,
        }
    }

    /// Whether the members of a record are described. The compiler may leave that to another unit.
    pub fn has_members(&self, shape: ShapeId) -> bool {
        matches!(&self.get(shape).form, Form::Record { members, .. } if !members.is_empty())
    }

    fn is(&self, shape: &Shape, wanted: Wanted) -> bool {
        match (&shape.form, wanted) {
            (Form::Integer(_), Wanted::Integer(bits)) | (Form::Float, Wanted::Float(bits)) => {
                shape.bits == bits
            }
            (Form::Pointer(_), Wanted::Pointer) => true,
            (&Form::Array(element), Wanted::Array { bits, stride }) => {
                shape.bits == bits && self.bits(element) == stride
            }
            (Form::Record { name: own, .. }, Wanted::Record { bits, name }) => {
                shape.bits == bits && (own.is_empty() || *own == name)
            }
            _ => false,
        }
    }

    /// The part at `offset` bits, with its spelling added to `path`. Of several members of a union that would do, it is
    /// the first, and their name is left open.
    pub fn find(&self, id: ShapeId, offset: u64, wanted: Wanted, path: &mut Vec<u8>) -> Option<ShapeId> {
        let (shape, start) = (self.get(id), path.len());
        let found = match &shape.form {
            _ if offset == 0 && self.is(shape, wanted) => Some(id),
            &Form::Array(element) => {
                let stride = Some(self.bits(element)).filter(|&bits| bits > 0)?;
                _ = write!(path, "[{}]", offset / stride);
                self.find(element, offset % stride, wanted, path)
            }
            Form::Record { members, .. } => self.find_member(members, offset, wanted, path),
            _ => None,
        };
        if found.is_none() {
            path.truncate(start);
        }
        found
    }

    fn find_member(
        &self,
        members: &[Member],
        offset: u64,
        wanted: Wanted,
        path: &mut Vec<u8>,
    ) -> Option<ShapeId> {
        let (start, mut found) = (path.len(), None);
        for member in members {
            let Some(within) = offset.checked_sub(member.offset) else { continue };
            let (bits, end) = (self.bits(member.shape), path.len());
            // An array with no length takes up the rest.
            if within >= bits && bits != 0 {
                continue;
            }
            if !member.name.is_empty() {
                path.push(b'.');
                path.extend(member.name);
            }
            let part = match (member.width, wanted) {
                (None, _) => self.find(member.shape, within, wanted, path),
                (Some(own), Wanted::BitField(width)) if own == width && within == 0 => Some(member.shape),
                _ => None,
            };
            match (part, found) {
                (None, _) => path.truncate(end),
                (Some(_), None) => found = part,
                (Some(_), Some(_)) => {
                    path.truncate(start);
                    path.extend(".…".bytes());
                    break;
                }
            }
        }
        found
    }
}
