//! One request, as a transaction from its first byte to the last of its final reply.

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle};
use arrayvec::ArrayVec;

use super::breaks::Breaks;
use super::reply::Reply;
use super::serving::Serving;
use super::sessions::Sessions;
use crate::class::LazyClass;
use crate::disk::Owner;
use crate::metadata;
use crate::protocol::smb::message::{Smb1, Smb2};
use crate::protocol::smb::names::{smb1, smb2, word};
use crate::protocol::smb::status::{self, Question};
use crate::tracking::{self, Arrival, Waiter};

const DFS_REFERRALS: [u32; 2] = [0x0006_0194, 0x0006_01b0];

/// What a compound's related requests take over from the one before.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    pub(super) session: u64,
    pub(super) tree: Option<u32>,
    /// `None` for the file that a create in the same compound opens.
    file: Option<[u8; 16]>,
    /// The user who is logging on, the share that is being connected, or the file's name where
    /// those are logged.
    name: Option<Box<[u8]>>,
}

#[derive(Debug)]
pub(super) struct Request {
    pub(super) handle: Handle,
    arrived_ns: u64,
    /// `None` in SMB1.
    command: Option<u16>,
    question: Question,
    pub(super) scope: Scope,
    needs_user: bool,
    pub(super) breaks: Breaks,
}

/// The share that is being connected, or the file that is being opened.
#[cold]
#[inline(never)]
fn name_in(message: Smb2<'_>) -> Option<Box<[u8]>> {
    let path = message.path()?;
    Some(match message.command() {
        smb2::TREE_CONNECT => path.rsplit('\\').next()?.as_bytes().into(),
        _ => path.replace('\\', "/").into_bytes().into(),
    })
}

impl Request {
    pub(super) fn start_smb2(
        message: Smb2<'_>,
        length: usize,
        arrival: &Arrival,
        before: Option<&Scope>,
        sessions: &Sessions,
    ) -> Self {
        static CLASSES: [LazyClass; smb2::COMMANDS.len()] = {
            let mut classes = [const { LazyClass::new() }; _];
            classes[smb2::CHANGE_NOTIFY as usize] = LazyClass::lasting();
            classes
        };
        let (command, ioctl) = (message.command(), message.ioctl());
        let mut scope = match before.filter(|_| message.is_related()) {
            Some(before) => before.clone(),
            None => {
                let (session, file) = (message.session(), message.file());
                let name = sessions
                    .files
                    .as_ref()
                    .zip(file)
                    .and_then(|(files, id)| files.get((session, id)));
                Scope { session, tree: message.tree(), file, name: name.map(Box::from) }
            }
        };
        if command == smb2::TREE_CONNECT || (command == smb2::CREATE && sessions.files.is_some()) {
            (scope.file, scope.name) = (None, name_in(message));
        }
        let (share, file) = match command {
            smb2::TREE_CONNECT => (scope.name.as_deref(), None),
            _ => {
                let share = scope.tree.and_then(|tree| sessions.shares.get((scope.session, tree)));
                (share, scope.name.as_deref().filter(|_| sessions.files.is_some()))
            }
        };
        let user = sessions.users.get(scope.session).filter(|_| command != smb2::SESSION_SETUP);
        let (subop, code) = (
            message.information().map(smb2::information),
            ioctl.map(|it| word(format_args!("{it:#010x}"))),
        );
        let labels: [(&[u8], _); 5] = [
            (b"user", user),
            (b"share", share),
            (b"file", file),
            (b"subop", subop.as_deref().or(message.purpose()).map(str::as_bytes)),
            (b"ioctl", code.as_ref().map(|it| it.as_bytes())),
        ];
        let class = usize::from(command).min(smb2::COMMANDS.len() - 1);
        let name = || format!("smb2.{}", smb2::COMMANDS[class]);
        let handle = arrival.start(&CLASSES[class], name, length as u64, &labels);
        let question = match command {
            smb2::QUERY_DIRECTORY => Question::Search,
            _ if ioctl.is_some_and(|code| DFS_REFERRALS.contains(&code)) => Question::DfsReferral,
            _ => Question::Other,
        };
        Self {
            handle,
            arrived_ns: arrival.at_ns,
            command: Some(command),
            question,
            needs_user: user.is_none(),
            scope,
            breaks: Breaks::default(),
        }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn start_smb1(message: Smb1<'_>, length: usize, arrival: &Arrival) -> Self {
        static CLASSES: [LazyClass; 256] = [const { LazyClass::new() }; _];
        let (command, sub_command) = (message.command(), message.sub_command());
        let subop = sub_command.map(|code| smb1::sub_command(command, code));
        let code = message.ioctl().map(|it| word(format_args!("{it:#010x}")));
        let labels: [(&[u8], _); 2] = [
            (b"subop", subop.as_ref().map(|it| it.as_bytes())),
            (b"ioctl", code.as_ref().map(|it| it.as_bytes())),
        ];
        let name = || format!("smb1.{}", smb1::command(command));
        let handle = arrival.start(&CLASSES[usize::from(command)], name, length as u64, &labels);
        let question = match (command, sub_command) {
            (smb1::TRANS2, Some(1)) => Question::Search,
            (smb1::TRANS2, Some(0x10)) => Question::DfsReferral,
            _ => Question::Other,
        };
        Self {
            handle,
            arrived_ns: arrival.at_ns,
            command: None,
            question,
            scope: Scope::default(),
            needs_user: message.has_session(),
            breaks: Breaks::default(),
        }
    }

    /// Which reads, writes and syncs are those of this request, which is `message`.
    #[inline]
    pub(super) fn disk_owner(&self, message: Smb2<'_>) -> Option<Owner> {
        let operations = match self.command? {
            smb2::READ => [true, false, false],
            smb2::WRITE => [false, true, true],
            smb2::FLUSH => [false, false, true],
            _ => return None,
        };
        let end_offset = message.end_offset();
        Some(Owner { request: self.handle, operations, end_offset, queued_ns: None })
    }

    pub(super) fn waiter(&self) -> Waiter {
        Waiter { request: self.handle, arrived_ns: self.arrived_ns }
    }

    /// Writes the children that are left, since its reply is leaving.
    #[inline]
    pub(super) fn work_is_done(&mut self, serving: &Serving) {
        self.breaks.end(self.waiter(), Status::Good);
        // With no frame being served, the calls were those of a request that had been put aside.
        metadata::write(|kind| serving.request_for(kind).or(Some(self.handle)));
    }

    pub(super) fn user<'a>(&self, sessions: &'a Sessions) -> Option<&'a [u8]> {
        match self.command {
            Some(_) => sessions.users.get(self.scope.session),
            None => Some(&sessions.latest_user),
        }
    }

    /// Of a logon: smbd has named its user.
    pub(super) fn user_is(&mut self, name: &[u8]) {
        self.scope.name = Some(name.into());
    }

    /// Of a tree connect: smbd has named a share, which may be this one in another case.
    pub(super) fn share_may_be(&mut self, name: &str) {
        let asked = String::from_utf8_lossy(self.scope.name.as_deref().unwrap_or_default());
        if asked != name && asked.to_uppercase() == name.to_uppercase() {
            self.scope.name = Some(name.as_bytes().into());
            raw::attach(self.handle, Attribute::Label(b"share", name.as_bytes()));
        }
    }

    pub(super) fn answer(self, reply: Reply, sessions: &mut Sessions) {
        let verdict = status::judge(reply.status, self.question);
        if self.command == Some(smb2::SESSION_SETUP) && reply.status == 0 {
            let user = self.scope.name.as_deref().unwrap_or(&sessions.latest_user);
            sessions.users.set(reply.session, user);
        }
        let user = match self.command {
            _ if !self.needs_user => None,
            Some(smb2::SESSION_SETUP) => sessions.users.get(reply.session),
            _ => self.user(sessions),
        };
        let error = (verdict != Status::Good).then(|| status::name(reply.status));
        let mut attributes = ArrayVec::<_, 4>::new();
        attributes
            .extend(user.filter(|user| !user.is_empty()).map(|it| Attribute::Label(b"user", it)));
        attributes.extend(error.as_ref().map(|it| Attribute::Label(b"error", it.as_bytes())));
        attributes
            .extend(reply.bytes_moved.map(|bytes| Attribute::Quantity(b"bytes", bytes.into())));
        attributes.push(Attribute::Quantity(b"bytes_out", reply.length as i64));
        raw::stop_with(self.handle, verdict, None, &attributes);
        drop(attributes);
        let may_name = sessions.files.is_some()
            || matches!(self.command, Some(smb2::LOGOFF..=smb2::TREE_DISCONNECT));
        if reply.status == 0 && may_name {
            self.learn_names(reply, sessions);
        }
    }

    #[cold]
    #[inline(never)]
    fn learn_names(&self, reply: Reply, sessions: &mut Sessions) {
        let Scope { session, tree, file, ref name } = self.scope;
        match (self.command, name, &mut sessions.files) {
            (Some(smb2::LOGOFF), ..) => sessions.log_off(session),
            (Some(smb2::TREE_CONNECT), Some(share), _) => {
                reply.tree.into_iter().for_each(|tree| sessions.shares.set((session, tree), share));
            }
            (Some(smb2::TREE_DISCONNECT), ..) => {
                tree.into_iter().for_each(|tree| sessions.shares.remove((session, tree)))
            }
            (Some(smb2::CREATE), Some(name), Some(files)) => {
                sessions.latest_file = reply.created_file;
                reply.created_file.into_iter().for_each(|file| files.set((session, file), name));
            }
            (Some(smb2::CLOSE), name, Some(files)) => {
                // A compound's replies may be parted by those of another create.
                let is_its = |&id: &_| files.get((session, id)) == name.as_deref();
                let file = file.or(sessions.latest_file.filter(is_its));
                file.into_iter().for_each(|file| files.remove((session, file)))
            }
            _ => {}
        }
    }
}

impl tracking::Request for Request {
    fn end(mut self, status: Status) {
        self.breaks.end(self.waiter(), status);
        raw::stop(self.handle, status);
    }
}
