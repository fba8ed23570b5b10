//! One request, as a transaction from its first byte to the last of its final reply.

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent, Start};
use arrayvec::ArrayVec;

use super::reply::Reply;
use super::sessions::Sessions;
use crate::class::LazyClass;
use crate::disk::Owner;
use crate::protocol::smb::message::{Smb1, Smb2};
use crate::protocol::smb::names::{smb1, smb2, word};
use crate::protocol::smb::status::{self, Question};

const DFS_REFERRALS: [u32; 2] = [0x0006_0194, 0x0006_01b0];

/// When and from whom a frame came.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival<'a> {
    pub(super) client: &'a str,
    pub(super) at_ns: u64,
    pub(super) wait_ns: Option<u64>,
}

/// What a compound's related requests take over from the one before.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    pub(super) session: u64,
    tree: Option<u32>,
    /// `None` for the file that a create in the same compound opens.
    file: Option<[u8; 16]>,
    /// The share that is being connected, or the file's name where those are logged.
    name: Option<Box<[u8]>>,
}

#[derive(Debug)]
pub(super) struct Request {
    handle: Handle,
    /// `None` in SMB1.
    command: Option<u16>,
    question: Question,
    pub(super) scope: Scope,
    needs_user: bool,
    end_offset: Option<u64>,
}

fn start(
    class: &LazyClass,
    name: impl FnOnce() -> String,
    arrival: Arrival<'_>,
    length: usize,
    labels: &[(&[u8], Option<&[u8]>)],
) -> Handle {
    let mut attributes = ArrayVec::<_, 8>::new();
    attributes.push(Attribute::Label(b"client", arrival.client.as_bytes()));
    attributes
        .extend(labels.iter().filter_map(|&(key, value)| Some(Attribute::Label(key, value?))));
    attributes.extend(arrival.wait_ns.map(|ns| Attribute::Quantity(b"wait_ns", ns as i64)));
    attributes.push(Attribute::Quantity(b"bytes_in", length as i64));
    class.start(
        name,
        &Start {
            parent: Parent::Root,
            linked: false,
            at_ns: Some(arrival.at_ns),
            attributes: &attributes,
        },
    )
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
        arrival: Arrival<'_>,
        before: Option<&Scope>,
        sessions: &Sessions,
    ) -> Self {
        static CLASSES: [LazyClass; smb2::COMMANDS.len()] = [const { LazyClass::new() }; _];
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
            (b"subop", subop.as_ref().map(|it| it.as_bytes())),
            (b"ioctl", code.as_ref().map(|it| it.as_bytes())),
        ];
        let class = usize::from(command).min(smb2::COMMANDS.len() - 1);
        let handle = start(
            &CLASSES[class],
            || format!("smb2.{}", smb2::COMMANDS[class]),
            arrival,
            length,
            &labels,
        );
        let question = match command {
            smb2::QUERY_DIRECTORY => Question::Search,
            _ if ioctl.is_some_and(|code| DFS_REFERRALS.contains(&code)) => Question::DfsReferral,
            _ => Question::Other,
        };
        let (needs_user, end_offset) = (user.is_none(), message.end_offset());
        Self { handle, command: Some(command), question, scope, needs_user, end_offset }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn start_smb1(message: Smb1<'_>, length: usize, arrival: Arrival<'_>) -> Self {
        static CLASSES: [LazyClass; 256] = [const { LazyClass::new() }; _];
        let (command, sub_command) = (message.command(), message.sub_command());
        let subop = sub_command.map(|code| smb1::sub_command(command, code));
        let code = message.ioctl().map(|it| word(format_args!("{it:#010x}")));
        let labels: [(&[u8], _); 2] = [
            (b"subop", subop.as_ref().map(|it| it.as_bytes())),
            (b"ioctl", code.as_ref().map(|it| it.as_bytes())),
        ];
        let handle = start(
            &CLASSES[usize::from(command)],
            || format!("smb1.{}", smb1::command(command)),
            arrival,
            length,
            &labels,
        );
        let question = match (command, sub_command) {
            (smb1::TRANS2, Some(1)) => Question::Search,
            (smb1::TRANS2, Some(0x10)) => Question::DfsReferral,
            _ => Question::Other,
        };
        let needs_user = message.has_session();
        Self {
            handle,
            command: None,
            question,
            scope: Scope::default(),
            needs_user,
            end_offset: None,
        }
    }

    /// It neither changes who is connected nor has file calls of its own.
    pub(super) fn is_routine(&self) -> bool {
        self.command > Some(smb2::TREE_DISCONNECT) && self.disk_owner().is_none()
    }

    /// Which file calls are this request's.
    pub(super) fn disk_owner(&self) -> Option<Owner> {
        let operations = match self.command? {
            smb2::READ => [true, false, false],
            smb2::WRITE => [false, true, true],
            smb2::FLUSH => [false, false, true],
            _ => return None,
        };
        Some(Owner {
            request: self.handle,
            operations,
            end_offset: self.end_offset,
            queued_ns: None,
        })
    }

    /// Ends a request that gets no reply here.
    pub(super) fn end(self, status: Status) {
        raw::stop(self.handle, status);
    }

    pub(super) fn answer(self, reply: Reply, sessions: &mut Sessions) {
        let verdict = status::judge(reply.status, self.question);
        if self.command == Some(smb2::SESSION_SETUP) && reply.status == 0 {
            sessions.users.set(reply.session, &sessions.latest_user);
        }
        let user = match self.command {
            _ if !self.needs_user => None,
            Some(smb2::SESSION_SETUP) => sessions.users.get(reply.session),
            Some(_) => sessions.users.get(self.scope.session),
            None => Some(&sessions.latest_user[..]),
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
