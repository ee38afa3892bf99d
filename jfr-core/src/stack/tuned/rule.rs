//! The rule for stepping from a frame to its caller's, and how it is read from `.eh_frame`.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, NativeEndian,
    Register, RegisterRule, UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow,
};

use super::arch;
use super::live_stack::WORD;
use super::modules::Module;

/// How to find the caller's frame. All distances are in words.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// How far the caller's stack pointer is above this frame's base. It is 0 only in `STOP`.
    pub(super) frame_size: u32,
    /// Whether that base is the frame pointer, and not the stack pointer.
    pub(super) from_fp: bool,
    /// How far below the caller's stack pointer the return address is.
    pub(super) return_address: u32,
    /// How far below it the caller's frame pointer is saved, or 0 if it is still in its register.
    pub(super) saved_fp: u32,
}

/// The widths of the distances in a packed rule, from its lowest bit. `from_fp` follows them.
const SIZE_BITS: u32 = arch::RULE_BITS[0];
const FP_BITS: u32 = arch::RULE_BITS[1];
const RETURN_BITS: u32 = arch::RULE_BITS[2];

impl Rule {
    /// For the outermost frame, a signal frame, and any frame that a rule cannot describe.
    pub(super) const STOP: Self =
        Self { frame_size: 0, from_fp: false, return_address: 0, saved_fp: 0 };

    /// The rule for the instruction that covers `address`.
    #[inline(never)]
    pub(super) fn read(module: &Module, address: usize) -> Self {
        Self::try_read(module, address as u64).unwrap_or(Self::STOP)
    }

    fn try_read(module: &Module, address: u64) -> Option<Self> {
        let (section, bases, entry) = find_entry(module, address)?;
        let mut context = UnwindContext::<usize, OnStack>::new_in();
        Self::from_row(entry.unwind_info_for_address(&section, &bases, &mut context, address).ok()?)
    }

    fn from_row(row: &UnwindTableRow<usize, OnStack>) -> Option<Self> {
        let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else { return None };
        let from_fp = match register {
            arch::STACK_POINTER => false,
            arch::FRAME_POINTER => true,
            _ => return None,
        };
        let saved = |register, bits| match row.register(register)? {
            RegisterRule::Offset(offset) => words(offset.checked_neg()?, bits),
            _ => None,
        };
        let saved_fp = match row.register(arch::FRAME_POINTER) {
            None | Some(RegisterRule::SameValue) => 0,
            Some(_) => saved(arch::FRAME_POINTER, FP_BITS)?,
        };
        let return_address = saved(arch::RETURN_ADDRESS, RETURN_BITS)?;
        let frame_size = words(offset, SIZE_BITS)?;
        // Code that switches stacks gives the stack pointer a rule of its own.
        let is_plain = row.register(arch::STACK_POINTER).is_none();
        is_plain.then_some(Self { frame_size, from_fp, return_address, saved_fp })
    }

    /// Never 0.
    pub(super) fn pack(self) -> u64 {
        u64::from(self.frame_size)
            | u64::from(self.saved_fp) << SIZE_BITS
            | u64::from(self.return_address) << (SIZE_BITS + FP_BITS)
            | u64::from(self.from_fp) << (SIZE_BITS + FP_BITS + RETURN_BITS)
            | 1 << 63
    }

    #[inline]
    pub(super) fn unpack(word: u64) -> Self {
        let field = |start: u32, bits: u32| (word >> start & ((1 << bits) - 1)) as u32;
        Self {
            frame_size: field(0, SIZE_BITS),
            saved_fp: field(SIZE_BITS, FP_BITS),
            return_address: field(SIZE_BITS + FP_BITS, RETURN_BITS),
            from_fp: field(SIZE_BITS + FP_BITS + RETURN_BITS, 1) == 1,
        }
    }
}

/// Where the function around `address` begins.
pub(super) fn function_start(module: &Module, address: usize) -> Option<usize> {
    Some(find_entry(module, address as u64)?.2.initial_address() as usize)
}

type Bytes<'a> = EndianSlice<'a, NativeEndian>;

fn find_entry(
    module: &Module,
    address: u64,
) -> Option<(EhFrame<Bytes<'_>>, BaseAddresses, FrameDescriptionEntry<Bytes<'_>>)> {
    let header = module.eh_frame_hdr()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(header.as_ptr().addr() as u64);
    let header = EhFrameHdr::new(header, NativeEndian).parse(&bases, WORD as u8).ok()?;
    let start = header.eh_frame_ptr().direct().ok()?;
    let bases = bases.set_eh_frame(start);
    let mut section = EhFrame::new(module.bytes_from(start as usize)?, NativeEndian);
    section.set_vendor(arch::VENDOR);

    let table = header.table()?;
    let entry = table.fde_for_address(&section, &bases, address, EhFrame::cie_from_offset);
    Some((section, bases, entry.ok().filter(|entry| !entry.is_signal_trampoline())?))
}

/// Converts a distance in bytes, if it is a positive number of whole words that fits in `bits`.
fn words(bytes: i64, bits: u32) -> Option<u32> {
    let bytes = usize::try_from(bytes).ok().filter(|&n| n > 0 && n.is_multiple_of(WORD))?;
    (bytes / WORD < 1 << bits).then_some((bytes / WORD) as u32)
}

/// Room for the registers that an ordinary function saves, without the heap.
struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(Register, RegisterRule<usize>); arch::SAVED_REGISTERS];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}
