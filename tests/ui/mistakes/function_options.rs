#[jfr::instrument(treshold = "1 ms")]
fn unknown_option() {}

#[jfr::instrument(skip(secret))]
fn option_of_tracing(secret: &str) -> usize {
    secret.len()
}

#[jfr::instrument(fields(kye))]
fn no_such_argument(key: &str) -> usize {
    key.len()
}

#[jfr::instrument(fields(key.len()))]
fn expression(key: &str) -> usize {
    key.len()
}

#[jfr::instrument(fields(size = key.len()))]
fn no_type(key: &str) -> usize {
    key.len()
}

#[jfr::instrument(ret)]
#[track_caller]
fn ret_hides_the_caller() {}

#[track_caller]
#[jfr::instrument(err)]
fn err_hides_the_caller() -> std::fmt::Result {
    Ok(())
}

#[jfr::instrument]
const fn constant() {}

#[jfr::instrument(fields(value))]
fn generic<T>(value: T) -> T {
    value
}

#[jfr::instrument(fields(value))]
fn opaque(value: impl Sized) {
    drop(value);
}

#[jfr::instrument]
struct Store<Key>(Key);

impl<Key> Store<Key> {
    #[jfr::instrument(fields(other))]
    fn merge(other: Self) -> Self {
        other
    }
}

#[jfr::instrument(fields(key))]
impl<Key> Store<Key> {
    fn new(key: Key) -> Self {
        Self(key)
    }
}

#[jfr::instrument(name = "demo.Store")]
impl Store<u8> {}

trait Load {
    #[jfr::instrument]
    fn load(&self);
}

// The items remain, so their uses get no errors.
fn main() {
    unknown_option();
    constant();
    Store::merge(Store::new(no_such_argument("")));
}
