use jfr::flow;

#[jfr::instrument(flow, block)]
fn both() {}

#[jfr::instrument(block(7))]
fn number() {}

fn status() {
    let _block = flow::block(404);
}

fn send(_: impl Send) {}

fn main() {
    send(async {
        let _flow = flow::begin("f");
        async {}.await;
    });
    send(async {
        let _block = flow::block("b");
        async {}.await;
    });
}
