//! What the keys have chosen, and the frame that follows from it.

use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};

use super::panes::{self, FIGURES};
use super::snapshot::Snapshot;
use crate::render::order::Order;
use crate::render::text::printable;

const HELP: &str = "\
q          quit
← → s      sort by another column
g G        group by the next or previous label
space      pause; the logs are still read
tab        turn to figures, in flight or notes
↑ ↓        scroll; also PgUp PgDn Home End
?          this help; any key closes it

The figures cover what stopped in the time on the first line.
busy       how many were running at once, on average
open       how many are in flight now
rate       the count over that time
silent for how long its process has written nothing";

const KEYS: &str = "q quit  ? help  ←→ sort  g group  space pause  tab pane  ↑↓ scroll";

const PANES: [&str; 3] = ["figures", "in flight", "notes"];

/// With fewer lines than this, only the chosen pane is shown.
const LINES_FOR_ALL: usize = 10;

/// What a key asks of the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reaction {
    /// Draw again.
    Draw,
    /// Take a new snapshot, with the rows split by these keys.
    Group(Vec<String>),
    /// End the program.
    Quit,
}

/// The state of the display.
#[derive(Debug, Default)]
pub struct Screen {
    sort: usize,
    /// The most rows of figures.
    limit: Option<usize>,
    pane: usize,
    /// For each pane, its first row and how many it showed last.
    scrolled: [usize; 3],
    pages: [usize; 3],
    is_paused: bool,
    shows_help: bool,
}

impl Screen {
    /// A display that begins with `--sort` and keeps to `-n`.
    pub(crate) fn new(order: &Order) -> anyhow::Result<Self> {
        let sort = order.sort.as_deref().map_or(Ok(0), panes::figure_called)?;
        Ok(Self { sort, limit: order.limit, ..Self::default() })
    }

    fn rows(&self, snapshot: &Snapshot) -> usize {
        snapshot.rows.len().min(self.limit.unwrap_or(usize::MAX))
    }

    /// Whether the snapshot is to be kept.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Takes a key that was pressed while `snapshot` was shown.
    pub fn press(&mut self, key: KeyEvent, snapshot: &Snapshot) -> Reaction {
        let (scrolled, page) = (&mut self.scrolled[self.pane], self.pages[self.pane].max(1));
        let sorts = FIGURES.len() + 1;
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Reaction::Quit,
            _ if self.shows_help => self.shows_help = false,
            KeyCode::Char('q') | KeyCode::Esc => return Reaction::Quit,
            KeyCode::Char('?') => self.shows_help = true,
            KeyCode::Char(' ') => self.is_paused ^= true,
            KeyCode::Right | KeyCode::Char('s') => self.sort = (self.sort + 1) % sorts,
            KeyCode::Left => self.sort = (self.sort + sorts - 1) % sorts,
            KeyCode::Tab => self.pane = (self.pane + 1) % PANES.len(),
            KeyCode::Down | KeyCode::Char('j') => *scrolled = scrolled.saturating_add(1),
            KeyCode::Up | KeyCode::Char('k') => *scrolled = scrolled.saturating_sub(1),
            KeyCode::PageDown => *scrolled = scrolled.saturating_add(page),
            KeyCode::PageUp => *scrolled = scrolled.saturating_sub(page),
            KeyCode::Home => *scrolled = 0,
            KeyCode::End => *scrolled = usize::MAX,
            KeyCode::Char(letter @ ('g' | 'G')) => {
                self.scrolled[0] = 0;
                let choices = &snapshot.choices;
                let at = choices.iter().position(|key| snapshot.keys == [key.as_str()]);
                let step = if letter == 'g' { 1 } else { choices.len() };
                let next = (at.unwrap_or(choices.len()) + step) % (choices.len() + 1);
                return Reaction::Group(choices.get(next).cloned().into_iter().collect());
            }
            _ => {}
        }
        Reaction::Draw
    }

    /// Fills `frame`.
    pub fn draw(&mut self, snapshot: &Snapshot, frame: &mut Frame<'_>) {
        let area = frame.area();
        if self.shows_help {
            return frame.render_widget(Text::from(HELP), area);
        }
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let notes = panes::notes(snapshot, width);
        let counts = [self.rows(snapshot), snapshot.open.len(), notes.len()];
        let mut lines = vec![self.title(snapshot)];
        let heights = self.heights(counts, height.saturating_sub(2));
        for (pane, pane_height) in heights.into_iter().enumerate().filter(|it| it.1 > 0) {
            let page = pane_height - usize::from(pane != 2);
            let first = self.scrolled[pane].min(counts[pane].saturating_sub(page));
            (self.scrolled[pane], self.pages[pane]) = (first, page);
            let mut shown = match pane {
                0 => panes::figures(snapshot, self.sort, first..counts[0].min(first + page), width),
                1 => panes::in_flight(snapshot, first..first + page, width),
                _ if notes.is_empty() => vec!["No notes.".into()],
                _ => notes[first..].to_vec(),
            };
            shown.resize(pane_height, Line::default());
            if height >= LINES_FOR_ALL + 2 {
                lines.push(Line::default());
            }
            lines.extend(shown);
        }
        frame.render_widget(Text::from(lines), area);
        if height > 2 {
            let (first, count) = (self.scrolled[self.pane], counts[self.pane]);
            let place = match count.min(first + self.pages[self.pane]) {
                last if last - first.min(last) < count => format!(" {}-{last}/{count}", first + 1),
                _ => String::new(),
            };
            let footer = Line::from(format!("[{}{place}]  {KEYS}", PANES[self.pane])).reversed();
            frame.render_widget(footer, Rect { y: area.bottom() - 1, height: 1, ..area });
        }
    }

    /// Shares `lines` among panes with `counts` rows. The chosen pane gets the most.
    fn heights(&self, counts: [usize; 3], lines: usize) -> [usize; 3] {
        let mut heights = [0; 3];
        if lines < LINES_FOR_ALL {
            heights[self.pane] = lines;
            return heights;
        }
        let wanted = [counts[0] + 1, counts[1] + 1, counts[2].max(usize::from(self.pane == 2))];
        // An empty line comes before each.
        let mut free = lines - wanted.iter().filter(|&&lines| lines > 0).count();
        let share = (free / 4).max(2);
        let firsts = [0, 1, 2].map(|pane| (pane, share));
        for (pane, most) in firsts.into_iter().chain([self.pane, 0, 2, 1].map(|it| (it, lines))) {
            let more = (wanted[pane] - heights[pane]).min(most).min(free);
            (heights[pane], free) = (heights[pane] + more, free - more);
        }
        // The notes stay at the bottom, while what is in flight comes and goes.
        heights[1] += free;
        heights
    }

    fn title(&self, snapshot: &Snapshot) -> Line<'static> {
        let status = printable(&snapshot.status).into_owned();
        match (self.is_paused, snapshot.is_live) {
            (true, _) => Line::from(format!("PAUSED  {status}")).reversed(),
            (false, true) => Line::from(status).bold(),
            (false, false) => Line::from(status).bold().yellow(),
        }
    }

    /// All of `snapshot` as plain text, with nothing cut.
    pub fn plain(&self, snapshot: &Snapshot) -> String {
        let parts = [
            vec![self.title(snapshot)],
            panes::figures(snapshot, self.sort, 0..self.rows(snapshot), usize::MAX),
            panes::in_flight(snapshot, 0..usize::MAX, usize::MAX),
            panes::notes(snapshot, usize::MAX),
        ];
        let text = |line: &Line<'_>| format!("{}\n", line.to_string().trim_end());
        let parts = parts.iter().filter(|lines| !lines.is_empty());
        parts.map(|lines| lines.iter().map(text).collect()).collect::<Vec<String>>().join("\n")
    }
}
