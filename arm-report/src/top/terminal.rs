//! Runs the view on a terminal, and leaves that as it was found. Without one, prints one frame.

use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Context, bail};
use arm_read::input::follow::Progress;
use ratatui::crossterm::event::{self, Event};
use ratatui::crossterm::{cursor, execute};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Monitor, Reaction, Screen};
use crate::live::now_ns;

const REFRESH: Duration = Duration::from_secs(1);

/// Prints what the logs hold now. With `to_end`, what they hold once they have ended.
pub fn print_once(monitor: &mut Monitor, screen: &Screen, to_end: bool) -> anyhow::Result<()> {
    if let Some(path) = monitor.missing().first() {
        bail!("{path} does not exist, and only a terminal waits for a log");
    }
    loop {
        match monitor.poll(now_ns())? {
            Progress::Behind => {}
            Progress::CaughtUp if to_end => thread::sleep(Duration::from_millis(10)),
            _ => break,
        }
    }
    monitor.stop_waiting(now_ns())?;
    let text = screen.plain(&monitor.snapshot(now_ns())?);
    Ok(io::stdout().write_all(text.as_bytes())?)
}

/// Shows the logs until the user quits.
pub fn show(monitor: &mut Monitor, mut screen: Screen) -> anyhow::Result<()> {
    restore_on_signals()?;
    let _restore = Restore;
    // This also restores the terminal before a panic is printed.
    let mut terminal = ratatui::try_init().context("cannot use the terminal")?;
    let mut snapshot = monitor.snapshot(now_ns())?;
    let (mut due, mut is_stale, mut is_starting) = (Instant::now(), true, true);
    loop {
        let progress = monitor.poll(now_ns())?;
        let has_started = progress != Progress::Behind && std::mem::take(&mut is_starting);
        if (has_started || Instant::now() >= due) && !screen.is_paused() {
            (snapshot, is_stale) = (monitor.snapshot(now_ns())?, true);
            due = Instant::now() + REFRESH;
        }
        if std::mem::take(&mut is_stale) {
            // Held for the whole frame, so that a signal cannot restore in the middle of it.
            let _stdout = io::stdout().lock();
            terminal.draw(|frame| screen.draw(&snapshot, frame))?;
        }
        let mut wait = if progress == Progress::Behind { Duration::ZERO } else { monitor.rest() };
        while event::poll(std::mem::take(&mut wait))? {
            is_stale = true;
            let Event::Key(key) = event::read()? else { continue };
            match screen.press(key, &snapshot) {
                Reaction::Draw => {}
                Reaction::Group(keys) => {
                    monitor.group_by(keys);
                    snapshot = monitor.snapshot(now_ns())?;
                }
                Reaction::Quit => return Ok(()),
            }
        }
    }
}

struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        // A terminal that has gone needs nothing.
        let _ = ratatui::try_restore();
        let _ = execute!(io::stdout(), cursor::Show);
    }
}

/// On a thread, since the loop may be stuck on a log or on a terminal that has hung up.
fn restore_on_signals() -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let wait = move || {
        if let Some(signal) = signals.forever().next() {
            let _stdout = io::stdout().lock();
            drop(Restore);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            process::exit(128 + signal);
        }
    };
    thread::Builder::new().name("signals".into()).spawn(wait).map(drop)
}
