//! `#[instrument(flow)]` and `#[instrument(block)]`.

use std::panic::catch_unwind;
use std::pin::pin;

use jfr::{flow, instrument};

use crate::outline::{outlined, outlines, profile};
use crate::waiting::{block_on, pause, poll_once};

#[instrument(block, ret, err)]
fn parse(text: &str) -> Result<u8, std::num::ParseIntError> {
    assert_ne!(text, "panic");
    text.parse().inspect_err(|_| flow::end_label("bad"))
}

const LINE_OF_GET: u32 = line!() + 2;
#[instrument(flow("GET", "/cart"), scope, fields(text))]
fn get(text: &str) -> Option<u8> {
    Some(parse(text).ok()? + 1)
}

#[test]
fn functions_are_flows_and_blocks_at_their_names() {
    let snapshot = profile(|| {
        assert_eq!((parse("1"), get("1"), get("x")), (Ok(1), Some(2), None));
        catch_unwind(|| get("panic")).unwrap_err();
    });
    let expected = ["GET /cart(parse)", "GET /cart(parse[bad])", "GET /cart[panic](parse[panic])"];
    assert_eq!(outlines(&snapshot), expected);
    let location = snapshot.flows()[0].location().unwrap();
    assert_eq!((location.file(), location.line()), (file!(), LINE_OF_GET));
}

#[async_trait::async_trait]
trait Store {
    async fn load(&self, key: &str) -> u8;
}

struct Disk;

#[async_trait::async_trait]
impl Store for Disk {
    #[instrument(block, ret)]
    async fn load(&self, key: &str) -> u8 {
        pause(1).await;
        parse(key).unwrap()
    }
}

#[instrument(flow, scope, err)]
async fn r#async(key: &str) -> Result<u8, String> {
    Ok(Disk.load(key).await)
}

#[test]
fn async_functions_and_async_traits_last_until_their_futures_end() {
    let flows = outlined(|| {
        drop(r#async("never"));
        assert_eq!(block_on(async { tokio::spawn(r#async("7")).await.unwrap() }), Ok(7));
        assert!(!poll_once(pin!(r#async("7"))));
    });
    assert_eq!(flows, ["async(load(parse))", "async[cancelled](load[cancelled])"]);
}

#[test]
fn on_an_impl_block_each_method_is_marked() {
    struct Shop;

    #[instrument(block)]
    impl Shop {
        #[instrument(flow)]
        async fn sell(&self) {
            self.price();
            self.ship().await;
        }

        fn price(&self) {}

        async fn ship(&self) {}
    }
    assert_eq!(outlined(|| block_on(Shop.sell())), ["sell(price, ship)"]);
}

#[test]
fn labels_can_be_expressions() {
    #[instrument(block(key.to_uppercase()))]
    fn look_up(key: &str) {}

    #[instrument(flow("GET", route, [format!("v{version}")]))]
    async fn get(route: String, (version, _): (u8, u8)) {
        drop(route);
        look_up("a");
    }
    assert_eq!(outlined(|| block_on(get("/cart".to_owned(), (2, 0)))), ["GET /cart v2(A)"]);
}

#[test]
fn a_flow_lasts_from_the_call_to_the_end_of_the_returned_future() {
    type Reply = std::pin::Pin<Box<dyn Future<Output = ()>>>;

    #[instrument(flow)]
    fn boxed(text: &str) -> Reply {
        _ = parse(text);
        Box::pin(async { _ = Disk.load("1").await })
    }

    #[instrument(flow)]
    fn opaque(text: &str) -> impl Future<Output = u8> {
        _ = parse(text);
        Disk.load("1")
    }
    let mut flows = outlined(|| {
        let futures = (boxed("1"), opaque("1"));
        _ = parse("outside both flows");
        block_on(futures.0);
        block_on(futures.1);
        assert!(catch_unwind(|| drop(boxed("panic"))).is_err());
    });
    flows.sort();
    let expected =
        ["boxed(parse, load(parse))", "boxed[panic](parse[panic])", "opaque(parse, load(parse))"];
    assert_eq!(flows, expected);
}
