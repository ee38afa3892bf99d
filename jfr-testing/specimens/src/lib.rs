//! Events that hold every field type and unit, each with the value that a reader must find. The
//! JDK's tests use them too.

use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jfr::{Event, EventType, Field};
use serde_json::{Value, json};

/// One event, ready to commit.
pub struct Specimen {
    pub event_type: &'static EventType,
    pub commit: Box<dyn Fn()>,
    pub fields: Vec<Expected>,
}

pub struct Expected {
    pub name: &'static str,
    /// The last part of the name of its type in the file.
    pub kind: &'static str,
    /// The value in the file. A thread is its name, and a float that is not finite is Java's word.
    pub stored: Value,
    /// What `jfr print` shows, where that is not simply the stored value.
    pub printed: &'static [&'static str],
}

/// Each line is `field: Type = value => kind, stored`, and then perhaps what `jfr print` shows: in
/// both JDKs, or in 17 and in 25.
macro_rules! specimen {
    ($name:literal $($(#[$option:meta])* $field:ident: $ty:ty = $value:expr
        => $kind:ident, $stored:expr $(, $printed:literal)*;)+) => {{
        #[derive(Event)]
        #[name($name)]
        struct Fields { $($(#[$option])* $field: $ty),+ }

        let event = Fields { $($field: $value),+ };
        Specimen {
            event_type: Fields::event_type(),
            commit: Box::new(move || event.commit()),
            fields: vec![$(Expected {
                name: stringify!($field),
                kind: stringify!($kind),
                stored: json!($stored),
                printed: &[$($printed),*],
            }),+],
        }
    }};
}

#[derive(Clone, Copy, Field)]
enum Method {
    Get = 7,
    r#Put,
}

#[derive(Field)]
struct Count(u8);

#[derive(Field)]
struct Wrapper<T> {
    #[jfr(skip)]
    _other: (),
    inner: T,
}

fn wrap<T>(inner: T) -> Wrapper<T> {
    Wrapper { _other: (), inner }
}

const NULL: Value = Value::Null;

/// 2023-11-14T22:13:20Z.
const SECONDS: u64 = 1_700_000_000;
const MILLIS: u64 = SECONDS * 1000;

pub fn all() -> [Specimen; 6] {
    [numbers(), strings(), units(), times(), missing(), wrapped()]
}

fn numbers() -> Specimen {
    specimen! { "specimen.Numbers"
        yes: bool = true => boolean, true;
        no: bool = false => boolean, false;
        i8_min: i8 = i8::MIN => short, -128;
        u8_max: u8 = u8::MAX => short, 255;
        i16_min: i16 = i16::MIN => short, -32768;
        i16_max: i16 = i16::MAX => short, 32767;
        u16_max: u16 = u16::MAX => int, 65535;
        i32_low: i32 = i32::MIN + 1 => int, -2_147_483_647;
        i32_max: i32 = i32::MAX => int, i32::MAX;
        u32_max: u32 = u32::MAX => long, u32::MAX;
        i64_low: i64 = i64::MIN + 1 => long, i64::MIN + 1;
        i64_max: i64 = i64::MAX => long, i64::MAX;
        signed_size: isize = -1 => long, -1;
        size: usize = 0 => long, 0;
        u64_max: u64 = u64::MAX => long, -1, "-1", "18446744073709551615";
        i128_min: i128 = i128::MIN => String, "-170141183460469231731687303715884105728";
        u128_max: u128 = u128::MAX => String, "340282366920938463463374607431768211455";
        non_zero: NonZero<u16> = NonZero::<u16>::MAX => int, 65535;
        single: f32 = -1.5 => float, -1.5;
        largest: f64 = f64::MAX => double, f64::MAX, "1.7976931348623157E308";
        infinite: f64 = f64::INFINITY => double, "Infinity", "Infinity";
    }
}

fn strings() -> Specimen {
    specimen! { "specimen.Strings"
        empty: &'static str = "" => String, "";
        borrowed: &'static str = "Grüße, 世界 🦀" => String, "Grüße, 世界 🦀";
        owned: String = "x".repeat(300) => String, "x".repeat(300);
        boxed: Box<str> = "boxed".into() => String, "boxed";
        cow: Cow<'static, str> = "cow".into() => String, "cow";
        rc: Rc<str> = "rc".into() => String, "rc";
        arc: Arc<str> = "arc".into() => String, "arc";
        letter: char = '🦀' => String, "🦀";
        path: &'static Path = Path::new("/srv/größe") => String, "/srv/größe";
        path_buf: PathBuf = "a/b".into() => String, "a/b";
        os_str: &'static OsStr = OsStr::new("os") => String, "os";
        os_string: OsString = not_unicode() => String, "a\u{fffd}";
        c_str: &'static CStr = c"é" => String, "é";
        c_string: CString = c"a\xffb\xf0\x9f".into() => String, "a\u{fffd}b\u{fffd}";
        slice: &'static [u8] = b"\x00\x0f\xab" => String, "000fab";
        array: [u8; 2] = [0xca, 0xfe] => String, "cafe";
        vector: Vec<u8> = Vec::new() => String, "";
        ip: IpAddr = Ipv4Addr::LOCALHOST.into() => String, "127.0.0.1";
        ipv4: Ipv4Addr = Ipv4Addr::BROADCAST => String, "255.255.255.255";
        ipv6: Ipv6Addr = Ipv6Addr::LOCALHOST => String, "::1";
        socket: SocketAddr = "[::1]:80".parse().unwrap() => String, "[::1]:80";
        socket4: SocketAddrV4 = "127.0.0.1:1".parse().unwrap() => String, "127.0.0.1:1";
        socket6: SocketAddrV6 = "[::]:2".parse().unwrap() => String, "[::]:2";
        #[jfr(display)] shown: f32 = 0.5 => String, "0.5";
        #[jfr(debug)] debugged: Vec<u16> = vec![1, 2] => String, "[1, 2]";
        worker: Thread = ended_thread() => Thread, "größe";
    }
}

fn units() -> Specimen {
    specimen! { "specimen.Units"
        #[data_amount] bytes: u64 = 2048 => long, 2048, "2.0 kB";
        #[data_amount(bytes)] few_bytes: u8 = 200 => short, 200, "200 bytes";
        #[data_amount(bits)] bits: u32 = 2048 => long, 2048, "2.0 kbit";
        #[data_amount] #[frequency] byte_rate: f64 = 2048.0 => double, 2048.0, "2.0 kB/s";
        #[jfr(frequency, data_amount(bits))] bit_rate: u64 = 2048 => long, 2048, "2.0 kbps";
        #[frequency] hertz: u16 = 50 => int, 50, "50 Hz";
        #[percentage] share: f32 = 0.25 => float, 0.25, "25.00%";
        #[memory_address] address: usize = 0xdead_beef => long, 0xdead_beef_u32, "0xDEADBEEF";
    }
}

fn times() -> Specimen {
    let second = Duration::from_secs(1);
    specimen! { "specimen.Times"
        span: Duration = Duration::from_micros(1500) => long, 1_500_000, "1.50 ms";
        forever: Duration = Duration::MAX => long, i64::MAX, "106752 d 0 h", "Forever";
        #[timespan(ns)] ns: u8 = 250 => long, 250, "0.000250 ms";
        #[timespan(us)] us: u128 = 1500 => long, 1_500_000, "1.50 ms";
        #[timespan(us)] too_long: u64 = u64::MAX => long, i64::MAX, "106752 d 0 h", "Forever";
        #[timespan(ms)] ms: i32 = 20 => long, 20, "20.0 ms";
        #[jfr(timespan = "s")] s: NonZero<u8> = NonZero::<u8>::MIN => long, 1, "1.00 s";
        at: SystemTime = UNIX_EPOCH + Duration::from_millis(MILLIS) => long, MILLIS;
        before_1970: SystemTime = UNIX_EPOCH - second - second / 10_000 => long, -1001;
        #[timestamp(ns)] at_ns: u64 = MILLIS * 1_000_000 + 999_999 => long, MILLIS;
        #[timestamp(us)] at_us: i64 = -1 => long, -1;
        #[timestamp(ms)] at_ms: u64 = MILLIS => long, MILLIS;
        #[timestamp(s)] at_s: u32 = 1_700_000_000 => long, MILLIS;
    }
}

fn missing() -> Specimen {
    specimen! { "specimen.Missing"
        flag: Option<bool> = None => String, NULL;
        small: Option<u8> = None => int, i32::MIN;
        medium: Option<i32> = None => int, i32::MIN;
        large: Option<i64> = None => long, i64::MIN;
        unsigned: Option<u64> = None => long, i64::MIN;
        wide: Option<u128> = None => String, NULL;
        single: Option<f32> = None => float, "NaN";
        precise: Option<f64> = None => double, "NaN";
        text: Option<&'static str> = None => String, NULL;
        bytes: Option<Vec<u8>> = None => String, NULL;
        method: Option<Method> = None => String, NULL;
        worker: Option<Thread> = None => Thread, NULL;
        span: Option<Duration> = None => long, i64::MIN;
        at: Option<SystemTime> = None => long, i64::MIN;
        #[timespan(us)] us: Option<u8> = None => long, i64::MIN;
        #[timespan(s)] s: Option<u8> = None => long, i64::MIN;
        #[data_amount] size: Option<usize> = None => long, i64::MIN;
        #[percentage] share: Option<f32> = None => float, "NaN";
        nested: Option<Option<bool>> = Some(None) => String, NULL;
    }
}

fn wrapped() -> Specimen {
    specimen! { "specimen.Wrapped"
        flag: Option<bool> = Some(true) => String, "true";
        flag_inside: Option<&'static Wrapper<bool>> = Some(&Wrapper { _other: (), inner: false })
            => String, "false";
        small: Option<i16> = Some(i16::MIN) => int, -32768;
        large: Option<u64> = Some(u64::MAX) => long, -1;
        text: Option<Box<String>> = Some(Box::new("a".into())) => String, "a";
        get: Method = Method::Get => String, "Get";
        put: Option<Method> = Some(Method::Put) => String, "Put";
        count: Count = Count(3) => short, 3;
        #[data_amount] size: Option<Count> = Some(Count(3)) => int, 3, "3 bytes";
        #[timespan(us)] us: Wrapper<Arc<Count>> = wrap(Count(3).into()) => long, 3000, "0.00300 ms";
        span: Wrapper<Duration> = wrap(Duration::from_secs(2)) => long, 2_000_000_000, "2.00 s";
    }
}

fn ended_thread() -> Thread {
    let spawned = thread::Builder::new().name("größe".into()).spawn(thread::current);
    spawned.unwrap().join().unwrap()
}

fn not_unicode() -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(b"a\xff".to_vec());
    #[cfg(windows)]
    return std::os::windows::ffi::OsStringExt::from_wide(&[0x61, 0xd800]);
}
