//! Graphviz's DOT, with daggen's meanings: a node's `size` is its work in flop, and an edge's is its bytes.

mod tokens;

use std::borrow::Cow;
use std::mem;

use squall_files::{MAX_NESTING, Source};
use squall_kernel::{Id, IdVec};

use self::tokens::{Token, skip_blanks, token};
use super::builder::{Builder, TaskName, too_many};
use super::fault::{Fault, Place};
use super::repair::RepairKind;
use super::visit::parse_number;
use super::{Loaded, MAX_LINKS, ReadOptions};
use crate::format::Format;

/// `{a b} -> {c d}` squares its length, so a file may have only this many more edges than bytes.
const MAX_EXPANDED_EDGES: usize = 2_000_000;

pub(super) fn is_dot(mut text: &str) -> bool {
    let [first, second] = [(); 2].map(|()| {
        skip_blanks(&mut text);
        token(&mut text)
    });
    let is_keyword = |token: Token<'_>| ["strict", "digraph", "graph"].iter().any(|word| token.is_keyword(word));
    first.is_some_and(is_keyword) && second != Some(Token::Symbol(':'))
}

pub(super) fn read(source: &Source, options: &ReadOptions) -> Result<Loaded, Fault> {
    let mut dot = Dot {
        source,
        rest: &source.text,
        token: Token::End,
        place: Place::File,
        builder: Builder::new(Format::Dot),
        work: IdVec::default(),
        members: Vec::new(),
    };
    dot.graph()?;
    let Dot { mut builder, work, .. } = dot;
    for (task, &work) in work.entries() {
        let place = builder.drafts[task].place;
        builder.declare_once(task, place);
        match (work, options.flop_per_second) {
            (Some(flop), Some(speed)) => builder.set_seconds(task, flop / speed, place)?,
            (Some(_), None) => builder.repairs.add(RepairKind::WorkWithoutSpeed, 1),
            (None, _) => {}
        }
    }
    builder.finish(options)
}

/// The sizes that `node [...]` and `edge [...]` set for the rest of a graph or subgraph.
#[derive(Clone, Copy, Default)]
struct Scope {
    node_size: Option<f64>,
    edge_size: Option<f64>,
    depth: usize,
}

struct Dot<'a> {
    source: &'a Source,
    rest: &'a str,
    /// The token in hand, and its place.
    token: Token<'a>,
    place: Place,
    builder: Builder,
    /// Has an entry for every node.
    work: IdVec<TaskName, Option<f64>>,
    /// The nodes mentioned in the open top-level statement. An edge's end is a range of these.
    members: Vec<TaskName>,
}

impl<'a> Dot<'a> {
    fn graph(&mut self) -> Result<(), Fault> {
        self.advance()?;
        if self.token.is_keyword("strict") {
            self.advance()?;
        }
        if !self.token.is_keyword("digraph") {
            return Err(self
                .place
                .fault("this graph has no direction\nhelp: write `digraph`, with edges like `a -> b`"));
        }
        self.advance()?;
        self.body(Scope::default())?;
        if self.token == Token::End { Ok(()) } else { Err(self.unexpected("the end of the file")) }
    }

    /// An optional name, and statements in braces.
    fn body(&mut self, mut scope: Scope) -> Result<(), Fault> {
        if scope.depth > MAX_NESTING {
            return Err(self
                .place
                .fault(format_args!("subgraphs nest more than {MAX_NESTING} deep\nhelp: flatten them")));
        }
        if !self.eat('{')? {
            self.name("`{`")?;
            self.expect('{')?;
        }
        while !self.eat('}')? {
            if !self.eat(';')? {
                self.statement(&mut scope)?;
            }
            if scope.depth == 0 {
                self.members.clear();
            }
        }
        Ok(())
    }

    fn statement(&mut self, scope: &mut Scope) -> Result<(), Fault> {
        if let Some(keyword) = ["node", "edge", "graph"].into_iter().find(|keyword| self.token.is_keyword(keyword)) {
            self.advance()?;
            let size = self.attributes(keyword != "graph")?;
            let default = if keyword == "node" { &mut scope.node_size } else { &mut scope.edge_size };
            *default = size.or(*default);
            return Ok(());
        }
        let (place, first) = (self.place, self.members.len());
        if !self.end_of_edge(*scope)? {
            return Ok(());
        }
        if self.token == Token::Arrow {
            return self.edges(first, *scope);
        }
        let size = self.attributes(true)?;
        for &task in &self.members[first..] {
            self.builder.declare_once(task, place);
            self.work[task] = size.or(self.work[task]);
        }
        Ok(())
    }

    /// Adds a subgraph's nodes, or a list of nodes, to the members. It is false for a graph's `key = value`.
    fn end_of_edge(&mut self, scope: Scope) -> Result<bool, Fault> {
        let is_named = self.token.is_keyword("subgraph");
        if is_named || self.token == Token::Symbol('{') {
            if is_named {
                self.advance()?;
            }
            return self.body(Scope { depth: scope.depth + 1, ..scope }).map(|()| true);
        }
        loop {
            let place = self.place;
            let name = self.name("a node, an edge or `}`")?;
            if self.eat('=')? {
                return self.name("a value").map(|_| false);
            }
            if name.is_empty() {
                return Err(place.fault("a node has no name\nhelp: give it one"));
            }
            let task = self.builder.mention(&name, place)?;
            self.work.grow_to(task.index() + 1, scope.node_size);
            self.members.push(task);
            while self.eat(':')? {
                self.name("a port")?;
            }
            if !self.eat(',')? {
                return Ok(true);
            }
        }
    }

    /// A chain such as `a -> {b c} -> d`, whose first end is the members from `first` on.
    fn edges(&mut self, first: usize, scope: Scope) -> Result<(), Fault> {
        let place = self.place;
        let mut bounds = smallvec::SmallVec::<[usize; 4]>::from_slice(&[first, self.members.len()]);
        while self.token == Token::Arrow {
            self.advance()?;
            if !self.end_of_edge(scope)? {
                return Err(place.fault("this edge leads to no node\nhelp: write it like `a -> b`"));
            }
            bounds.push(self.members.len());
        }
        let size = self.attributes(true)?.or(scope.edge_size).unwrap_or(0.0);
        let limit = MAX_LINKS.min(MAX_EXPANDED_EDGES + self.source.text.len());
        for ends in bounds.windows(3) {
            let (parents, children) = (&self.members[ends[0]..ends[1]], &self.members[ends[1]..ends[2]]);
            if self.builder.edges.len() + parents.len() * children.len() > limit {
                return Err(too_many("edges", limit, place));
            }
            for (&parent, &child) in parents.iter().flat_map(|parent| children.iter().map(move |it| (parent, it))) {
                self.builder.add_edge(parent, child)?;
                self.builder.add_transfer(parent, child, size, place)?;
            }
        }
        Ok(())
    }

    /// Any lists of attributes, and their `size` where that is wanted: a graph's own is that of its drawing.
    fn attributes(&mut self, wants_size: bool) -> Result<Option<f64>, Fault> {
        let mut size = None;
        while self.eat('[')? {
            while !self.eat(']')? {
                let key = self.name("an attribute or `]`")?;
                self.expect('=')?;
                let place = self.place;
                let value = self.name("a value")?;
                if wants_size && key.eq_ignore_ascii_case("size") {
                    size = Some(parse_number(&value).map_err(|problem| place.fault(problem))?);
                }
                let _ = self.eat(',')? || self.eat(';')?;
            }
        }
        Ok(size)
    }

    /// Takes the token in hand, and reads the next.
    fn advance(&mut self) -> Result<Token<'a>, Fault> {
        skip_blanks(&mut self.rest);
        self.place = Place::byte(self.source.text.len() - self.rest.len());
        let next = token(&mut self.rest).ok_or_else(|| self.place.fault("this string never ends\nhelp: close it"))?;
        Ok(mem::replace(&mut self.token, next))
    }

    fn eat(&mut self, symbol: char) -> Result<bool, Fault> {
        if self.token == Token::Symbol(symbol) { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, symbol: char) -> Result<(), Fault> {
        if self.eat(symbol)? { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn name(&mut self, expected: &str) -> Result<Cow<'a, str>, Fault> {
        let name = match &mut self.token {
            // Graphviz would split `a-b` in two, which is never what was meant.
            Token::Bare(word) if self.rest.starts_with('-') && !self.rest.starts_with("->") => {
                let help = "put names with `-` in double quotes, and write edges like `a -> b`";
                return Err(self.place.fault(format_args!("`{word}` is followed by a stray `-`\nhelp: {help}")));
            }
            Token::Bare(word) => Cow::Borrowed(*word),
            Token::Quoted(text) => mem::take(text),
            _ => return Err(self.unexpected(expected)),
        };
        self.advance().map(|_| name)
    }

    fn unexpected(&self, expected: &str) -> Fault {
        let help = if self.token == Token::End {
            "check that the file is whole"
        } else {
            "write edges like `a -> b [size=1]`"
        };
        self.place.fault(format_args!("this is not valid DOT: expected {expected}\nhelp: {help}"))
    }
}
