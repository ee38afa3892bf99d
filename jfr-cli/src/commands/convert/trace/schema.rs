//! The numbers of the fields and values that we write, named as in `perfetto_trace.proto`.

pub(super) const PACKET: u64 = 1;

pub(super) mod packet {
    pub(crate) const CLOCK_SNAPSHOT: u64 = 6;
    pub(crate) const TIMESTAMP: u64 = 8;
    pub(crate) const TRUSTED_PACKET_SEQUENCE_ID: u64 = 10;
    pub(crate) const TRACK_EVENT: u64 = 11;
    pub(crate) const INTERNED_DATA: u64 = 12;
    pub(crate) const SEQUENCE_FLAGS: u64 = 13;
    pub(crate) const TRACK_DESCRIPTOR: u64 = 60;

    pub(crate) const SEQ_INCREMENTAL_STATE_CLEARED: u64 = 1;
    pub(crate) const SEQ_NEEDS_INCREMENTAL_STATE: u64 = 2;
}

pub(super) mod clock {
    pub(crate) const CLOCKS: u64 = 1;
    pub(crate) const CLOCK_ID: u64 = 1;
    pub(crate) const TIMESTAMP: u64 = 2;

    pub(crate) const REALTIME: u64 = 1;
    pub(crate) const BOOTTIME: u64 = 6;
}

pub(super) mod event {
    pub(crate) const DEBUG_ANNOTATIONS: u64 = 4;
    pub(crate) const TYPE: u64 = 9;
    pub(crate) const NAME_IID: u64 = 10;
    pub(crate) const TRACK_UUID: u64 = 11;
    pub(crate) const DOUBLE_COUNTER_VALUE: u64 = 44;

    pub(crate) const TYPE_SLICE_BEGIN: u64 = 1;
    pub(crate) const TYPE_SLICE_END: u64 = 2;
    pub(crate) const TYPE_INSTANT: u64 = 3;
    pub(crate) const TYPE_COUNTER: u64 = 4;
}

pub(super) mod annotation {
    pub(crate) const NAME_IID: u64 = 1;
    pub(crate) const BOOL_VALUE: u64 = 2;
    pub(crate) const INT_VALUE: u64 = 4;
    pub(crate) const DOUBLE_VALUE: u64 = 5;
    pub(crate) const POINTER_VALUE: u64 = 7;
    pub(crate) const STRING_VALUE_IID: u64 = 17;
}

pub(super) mod interned {
    pub(crate) const EVENT_NAMES: u64 = 2;
    pub(crate) const DEBUG_ANNOTATION_NAMES: u64 = 3;
    pub(crate) const DEBUG_ANNOTATION_STRING_VALUES: u64 = 29;

    pub(crate) const IID: u64 = 1;
    pub(crate) const TEXT: u64 = 2;
}

pub(super) mod track {
    pub(crate) const UUID: u64 = 1;
    pub(crate) const NAME: u64 = 2;
    pub(crate) const PROCESS: u64 = 3;
    pub(crate) const THREAD: u64 = 4;
    pub(crate) const PARENT_UUID: u64 = 5;
    pub(crate) const COUNTER: u64 = 8;
    pub(crate) const CHILD_ORDERING: u64 = 11;

    pub(crate) const CHRONOLOGICAL: u64 = 2;

    pub(crate) const PID: u64 = 1;
    pub(crate) const TID: u64 = 2;
    pub(crate) const THREAD_NAME: u64 = 5;
    pub(crate) const PROCESS_NAME: u64 = 6;
    pub(crate) const UNIT_NAME: u64 = 6;
}
