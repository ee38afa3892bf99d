//! `#[record_errors]` counts at each `?`, and changes nothing else.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;
use std::num::ParseIntError;
use std::ops::ControlFlow;
use std::task::Poll;

use jfr::{instrument, record_errors};

use crate::specimens::{captured, finish, sources, texts};

type Outcome<T = ()> = Result<T, String>;

fn no(message: &str) -> Outcome {
    Err(message.to_owned())
}

fn messages(run: impl FnOnce()) -> Vec<String> {
    texts(&captured(run), "message")
}

#[test]
fn types_are_inferred_as_without_it() {
    #[record_errors]
    fn inferring(text: &str) -> Result<usize, Box<dyn Error>> {
        let small: u8 = text.parse()?;
        let later = text.parse()?;
        let all: Vec<u16> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
        let sum = text.split(',').map(str::parse::<u32>).sum::<Result<u32, _>>()?;
        let mut map = BTreeMap::new();
        map.insert(small.try_into()?, serde_json::from_str(text)?);
        let _: &BTreeMap<i8, u8> = &map;
        let twice = Ok::<_, ParseIntError>(text.parse::<usize>())??;
        let closure = || Ok::<_, ParseIntError>(text.parse::<usize>()? + 1);
        let literal = Ok::<_, String>(1)?;
        let coerced: &[u8] = Ok::<_, String>(&[1, 2])?;
        if small > 50 {
            Err("too large")?
        }
        let signed = (if small > 1 { usize::try_from(sum) } else { Ok(0) })?;
        Ok([later, all.len(), twice, closure()?, literal, coerced.len(), signed].iter().sum())
    }

    assert!(messages(|| assert_eq!(inferring("2").unwrap(), 13)).is_empty());
    assert_eq!(messages(|| _ = inferring("99")), ["too large"]);
}

#[test]
fn options_and_control_flow_pass_uncounted() {
    #[record_errors]
    fn first(text: &str) -> Option<u32> {
        text.chars().next()?.to_digit(10)
    }

    #[record_errors]
    fn flow(step: ControlFlow<u8, u8>) -> ControlFlow<u8, u8> {
        ControlFlow::Continue(step? + 1)
    }

    let seen = messages(|| {
        assert_eq!((first(""), first("7")), (None, Some(7)));
        assert_eq!(flow(ControlFlow::Break(1)), ControlFlow::Break(1));
        assert_eq!(flow(ControlFlow::Continue(1)), ControlFlow::Continue(2));
    });
    assert!(seen.is_empty());
}

#[test]
fn the_error_in_a_poll_counts() {
    #[record_errors]
    fn poll(future: Poll<Outcome>, stream: Poll<Option<Outcome>>) -> Poll<Outcome<bool>> {
        Poll::Ready(Ok(future?.is_ready() && stream?.is_ready()))
    }

    let seen = messages(|| {
        assert_eq!(poll(Poll::Pending, Poll::Ready(None)), Poll::Ready(Ok(false)));
        _ = poll(Poll::Ready(no("future")), Poll::Pending);
        _ = poll(Poll::Ready(Ok(())), Poll::Ready(Some(no("stream"))));
    });
    assert_eq!(seen, ["future", "stream"]);
}

#[test]
fn closures_and_async_blocks_count_but_macros_and_nested_items_do_not() {
    #[record_errors]
    async fn run() -> Outcome {
        fn nested() -> Outcome<u8> {
            no("nested").map(|()| 1)?;
            Ok(1)
        }
        let in_macro = || Ok::<_, String>(format!("{:?}", no("macro")?));
        let closure = || Ok::<_, String>((no("closure")?, 1));
        let block = async { Ok::<_, String>((no("block")?, 1)) };
        assert!(nested().is_err() && in_macro().is_err() && closure().is_err());
        block.await?;
        Ok(())
    }

    assert_eq!(messages(|| _ = finish(run())), ["closure", "block", "block"]);
}

#[test]
fn the_options_choose_the_message_and_a_methods_own_replace_the_blocks() {
    struct Mute;
    struct Store;

    #[record_errors(debug)]
    impl Store {
        fn by_block(&self) -> Outcome {
            no("block")?;
            Ok(())
        }

        #[record_errors(opaque)]
        fn by_itself(&self) -> Result<(), Mute> {
            Err(Mute)?
        }
    }

    let seen = messages(|| _ = (Store.by_block(), Store.by_itself()));
    assert_eq!(seen, ["\"block\"", "null"]);
}

#[test]
fn it_works_in_traits_and_on_either_side_of_async_trait() {
    #[async_trait::async_trait]
    trait Service: Sync {
        #[record_errors]
        fn provided(&self) -> Outcome {
            no("provided")?;
            Ok(())
        }

        async fn call(&self) -> Outcome;
    }

    macro_rules! service {
        ($ty:ty, $(#[$outer:meta])* impl, $(#[$inner:meta])* fn) => {
            $(#[$outer])*
            impl Service for $ty {
                $(#[$inner])*
                async fn call(&self) -> Outcome {
                    no(stringify!($ty))?;
                    Ok(())
                }
            }
        };
    }
    service!(u8, #[record_errors] #[async_trait::async_trait] impl, fn);
    service!(u16, #[async_trait::async_trait] #[record_errors] impl, fn);
    service!(u32, #[async_trait::async_trait] impl, #[record_errors] fn);

    let seen = messages(|| {
        _ = 0_u8.provided();
        _ = (finish(0_u8.call()), finish(0_u16.call()), finish(0_u32.call()));
    });
    assert_eq!(seen, ["provided", "u8", "u16", "u32"]);
}

#[test]
fn each_question_mark_is_its_own_site_even_under_track_caller() {
    #[record_errors]
    #[track_caller]
    fn run(first: Outcome<Outcome>) -> Outcome {
        first??; // both
        Ok(())
    }

    let events = captured(|| _ = (run(Err("outer".to_owned())), run(Ok(no("inner")))));
    assert_eq!(sources(&events), ["??; // both", "?; // both"]);
}

#[test]
fn it_works_on_a_function_that_a_macro_declares() {
    macro_rules! declare {
        ($name:ident, $operand:expr, $other:ident $body:block) => {
            #[record_errors]
            fn $name() -> Outcome {
                $operand?;
                Ok(())
            }

            #[record_errors]
            fn $other() -> Outcome<u8> $body
        };
    }
    declare!(run, *Box::new(no("operand")), other { no("body").map(|()| Ok(1))? });

    assert_eq!(messages(|| _ = (run(), other())), ["operand", "body"]);
}

#[test]
fn beside_instrument_the_order_does_not_matter() {
    #[record_errors]
    #[instrument(err)]
    fn above() -> Outcome {
        no("above")?; // above
        Ok(())
    }

    #[instrument(err)]
    #[record_errors]
    async fn below() -> Outcome {
        no("below")?; // below
        Ok(())
    }

    let events = captured(|| _ = (above(), finish(below())));
    let sites = ["?; // above", "above() -> Outcome {", "?; // below", "below() -> Outcome {"];
    assert_eq!(sources(&events), sites);
}

#[test]
fn values_and_temporaries_are_dropped_in_the_same_order() {
    struct Noted<'a>(&'static str, &'a RefCell<Vec<&'static str>>);

    impl Noted<'_> {
        fn check(&self, fails: bool) -> Outcome<&Self> {
            if fails { Err(self.0.to_owned()) } else { Ok(self) }
        }
    }

    impl Drop for Noted<'_> {
        fn drop(&mut self) {
            self.1.borrow_mut().push(self.0);
        }
    }

    macro_rules! order {
        ($(#[$attribute:meta])*) => {{
            $(#[$attribute])*
            fn run(step: u8, log: &RefCell<Vec<&'static str>>) -> Outcome<usize> {
                let _local = Noted("local", log);
                Noted("first", log).check(step == 0)?.1.borrow_mut().push("used");
                match Noted("scrutinee", log).check(step == 1)? {
                    Noted(_, log) => log.borrow_mut().push("arm"),
                }
                Ok::<_, String>(Noted("value", log))?;
                Ok(Noted("tail", log).check(step == 2)?.0.len())
            }
            let log = RefCell::default();
            let counted = messages(|| (0..4).for_each(|step| _ = run(step, &log)));
            (log.into_inner(), counted.len())
        }};
    }
    let (plain, marked) = (order!(), order!(#[record_errors]));
    assert_eq!((plain.0, plain.1, 3), (marked.0, 0, marked.1));
}
