//! Makes every call of the API, so that both builds must offer it, and prints what that cost.

use std::error::Error;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use arm_core::{
    Application, Class, Key, Link, Overflow, ParseLinkError, Settings, SettingsError, StartBuilder,
    Status, TraceParent, TracingLayer, Transaction, task, transaction,
};
use tracing_subscriber::layer::SubscriberExt;

fn main() -> Result<(), Box<dyn Error>> {
    install()?;
    let application = Application::with_user("program", "*");
    record(application.class("plain", ""))?;
    drop((transaction!(), transaction!("named"), transaction!(application => "placed")));

    let future = pin!(transaction!("future", body()).fail_on_err());
    let wrapping = size_of_val(&*future) - size_of_val(&body());
    assert_eq!(future.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(Ok(7)));

    let layer = TracingLayer::new(Application::new("spans")).sum("rows");
    let subscriber = tracing_subscriber::registry().with(layer);
    tracing::subscriber::with_default(subscriber, || drop(tracing::info_span!("span")));
    assert!(arm_core::flush());

    type All = (Application, Class, Key, Link, Settings, StartBuilder<'static>, Transaction);
    let bytes = size_of::<All>() + size_of::<(TraceParent, TracingLayer)>() + wrapping;
    println!("bytes={bytes} threads={}", std::fs::read_dir("/proc/self/task")?.count());
    Ok(())
}

fn install() -> Result<(), SettingsError> {
    let _ =
        Settings::from_env().off().slow("10ms").interval(Duration::from_secs(60)).spool("spool");
    let settings = Settings::default().log("arm.log").buffer(1 << 20).overflow(Overflow::Wait);
    settings.flush_within(Duration::from_secs(1)).rotate(1 << 20, 2).install()
}

fn record(class: Class) -> Result<(), ParseLinkError> {
    let mut parent = class.build().root().linked().label("a", "b").quantity("c", 1).start();
    parent.label("client", "ann");
    parent.quantity("bytes", 1);
    parent.set_status(Status::Failed);
    const USER: Key = Key::new("user");
    let child = class.build().parent(parent.link().to_string().parse()?).start();
    let header = child.traceparent(parent.traceparent(""));
    assert_eq!(header.as_str(), header.to_string());
    assert_eq!(header.as_str().is_empty(), size_of::<TraceParent>() == 0);
    child.stop_with(Status::Good, &[Key::new("bytes").quantity(1)]);
    class.build().attribute(USER.label("bob")).start().stop(Status::Good);
    class.start_with(&[USER.label("ann")]).stop(Status::Good);
    Ok(())
}

async fn body() -> Result<u8, ()> {
    task::label("link", task::link().to_string());
    task::traceparent("");
    task::quantity("bytes", 1);
    task::set_status(Status::Good);
    transaction!("begun").measure(task::inherit(async { Ok(7) })).await
}
