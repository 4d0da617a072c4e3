//! Programs that log each statement as they reach it, with the graph that their source has.
//!
//! Every block begins with a statement that logs, so the graph has no empty block, and owes nothing to a compiler's.

pub mod oracle;

use fastrand::Rng;

use self::oracle::{Function, Node};

const FUNCTIONS: usize = 8;

const PRELUDE: &str = r#"#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#ifdef __cplusplus
#include <coroutine>
#include <new>
#define SAFE noexcept
#else
#define SAFE
#endif
#define HELPER __attribute__((no_profile_instrument_function, noipa))
#ifdef __linux__
#define NOWHERE 0
#else
#define NOWHERE &sink
#define sigjmp_buf jmp_buf
#define sigsetjmp(place, mask) setjmp(place)
#define siglongjmp longjmp
#define signal(number, handler)
#endif
static unsigned state = 1;
static sigjmp_buf outer;
static jmp_buf *inner;
static int sink, *volatile nowhere = NOWHERE;
HELPER static int roll(int sides) SAFE { return (state = state * 1103515245 + 12345) / 65536 % sides; }
HELPER int at(int call, int node) SAFE { printf("%d %d\n", call, node); return 0; }
HELPER int pick(int call, int node, int ways) SAFE { return at(call, node), roll(ways); }
HELPER int *place(int call, int node) SAFE { return pick(call, node, 12) ? &sink : nowhere; }
HELPER static void escape(int signal) SAFE { siglongjmp(outer, signal); }
#ifdef __cplusplus
HELPER void risky(int call, int node) { switch (pick(call, node, 10)) { case 0: throw 1; case 1: throw 1L; case 2: throw 'x'; } }
struct Object { HELPER Object() noexcept { sink++; } HELPER ~Object() { sink--; } HELPER int pass(int value) noexcept { return value; } };
struct Pause {
  HELPER bool await_ready() noexcept { return !roll(4); }
  HELPER bool await_suspend(std::coroutine_handle<>) noexcept { return roll(4); }
  HELPER void await_resume() noexcept {}
};
struct Task {
  struct promise_type {
    HELPER Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    HELPER std::suspend_always initial_suspend() noexcept { return {}; }
    HELPER std::suspend_always final_suspend() noexcept { return {}; }
    HELPER void return_value(int) noexcept {}
    HELPER void unhandled_exception() noexcept {}
  };
  std::coroutine_handle<promise_type> handle;
};
HELPER void run(int (*function)(int), int call) { try { function(call); } catch (...) {} }
HELPER void run(Task (*function)(int), int call) {
  Task tasks[] = {function(call), function(call + 1)};
  for (int left = roll(30); left > 0; left--)
    if (Task &task = tasks[roll(2)]; !task.handle.done()) task.handle.resume();
  for (Task &task : tasks) task.handle.destroy();
}
#else
HELPER void risky(int call, int node) { if (!pick(call, node, 6)) { if (inner && roll(2)) longjmp(*inner, 1); escape(1); } }
HELPER void run(int (*function)(int), int call) { inner = 0; if (!sigsetjmp(outer, 1)) function(call); }
#endif
"#;

/// The source, and its functions.
pub fn program(seed: u64, is_cxx: bool) -> (String, Vec<Function>) {
    let (mut random, mut lines, mut functions) = (Rng::with_seed(seed), Vec::new(), Vec::new());
    lines.extend(PRELUDE.lines().map(str::to_owned));
    let mut calls = String::new();
    for index in 0..FUNCTIONS {
        let is_coroutine = is_cxx && random.u32(..3) == 0;
        let function = Function {
            name: format!("f{index}"),
            is_coroutine,
            nodes: vec![Node::default()],
            second_return: None,
        };
        let mut writer = Writer {
            random: &mut random,
            lines: &mut lines,
            function,
            is_cxx,
            open: vec![0],
            scope: Scope::default(),
            to_end: Vec::new(),
            left: 7,
        };
        writer.function();
        functions.push(writer.function);
        // Each call has a number of its own, and its function's in the thousands.
        calls += &format!(
            "for (int i = 0; i < {}; i++) run(f{index}, {index} * 1000 + 2 * i);\n",
            random.u32(..12)
        );
    }
    (
        format!("{}\nHELPER int main(void) {{\nsignal(SIGSEGV, escape);\n{calls}}}\n", lines.join("\n")),
        functions,
    )
}

/// Where the jumps from the present statement go.
#[derive(Default)]
struct Scope {
    breaks: Option<Vec<usize>>,
    continues: Option<Vec<usize>>,
    /// The node that chooses among the handlers of the innermost `try`.
    handlers: Option<usize>,
    is_in_handler: bool,
}

struct Writer<'a> {
    random: &'a mut Rng,
    lines: &'a mut Vec<String>,
    function: Function,
    is_cxx: bool,
    /// The nodes that control falls out of into the next one.
    open: Vec<usize>,
    scope: Scope,
    /// The nodes that jump to the function's last statement.
    to_end: Vec<usize>,
    /// How many more compound statements it may have, so that its paths can be listed.
    left: u32,
}

impl Writer<'_> {
    fn line(&mut self, text: impl Into<String>) {
        self.lines.push(text.into());
    }

    /// A node on the next line, with no edge yet.
    fn detached(&mut self) -> usize {
        self.function.nodes.push(Node { line: Some(self.lines.len() as u32 + 1), ..Node::default() });
        self.function.nodes.len() - 1
    }

    fn enter(&mut self, node: usize) {
        for from in std::mem::replace(&mut self.open, vec![node]) {
            self.function.nodes[from].next.push(node);
        }
    }

    /// The next node, as the arguments that log it.
    fn node(&mut self) -> String {
        let node = self.detached();
        self.enter(node);
        format!("call, {node}")
    }

    fn log(&mut self) {
        let node = self.node();
        self.line(format!("at({node});"));
    }

    fn thrower(&mut self) -> String {
        let node = self.node();
        self.function.nodes[self.open[0]].throws = self.scope.handlers;
        node
    }

    fn leave(&mut self) {
        let node = self.node();
        self.line(format!("{} at({node});", if self.function.is_coroutine { "co_return" } else { "return" }));
        self.open.clear();
    }

    fn function(&mut self) {
        let result = if self.function.is_coroutine { "Task" } else { "int" };
        self.line(format!("{result} {}(int call) {{", self.function.name));
        self.log();
        if !self.is_cxx && self.random.u32(..3) == 0 {
            let before = self.open.clone();
            self.line("jmp_buf own; if (setjmp(*(inner = &own)))");
            self.function.second_return = Some(self.function.nodes.len());
            self.leave();
            self.open = before;
        }
        self.block(0);
        self.open.append(&mut self.to_end);
        self.line("end:");
        self.leave();
        self.line("}");
    }

    /// Statements in braces. It begins and ends with one that logs.
    fn block(&mut self, depth: u32) {
        self.line("{");
        self.statements(depth);
        self.line("}");
    }

    fn statements(&mut self, depth: u32) {
        self.log();
        for _ in 0..self.random.u32(if depth == 0 { 2..5 } else { 0..3 }) {
            match self.left.checked_sub(1).filter(|_| depth < 3 && self.random.u32(..3) > 0) {
                Some(left) => {
                    self.left = left;
                    self.compound(depth + 1);
                }
                None => self.simple(),
            }
            self.log();
        }
    }

    fn simple(&mut self) {
        let name = self.lines.len();
        let text = match self.random.u32(..if self.is_cxx { 9 } else { 4 }) {
            0 | 1 => format!("risky({});", self.thrower()),
            2 if !self.is_cxx => format!("*place({}) = 1;", self.node()),
            2 | 3 if !self.function.is_coroutine || self.scope.is_in_handler => {
                format!("int n{name}[8]; n{name}[1] = sink;")
            }
            2 | 3 => "co_await Pause{};".to_owned(),
            4 | 5 => format!("Object o{name};"),
            6 => format!("Object o{name}[3];"),
            7 => format!("static Object o{name};"),
            _ => "delete[] new (std::nothrow) Object[sink & 3];".to_owned(),
        };
        self.line(text);
    }

    /// Leaves the ways on which it is true open, and gives its text and the ways on which it is false.
    fn condition(&mut self, depth: u32) -> (String, Vec<usize>) {
        match self.random.u32(..if depth < 2 { 7 } else { 4 }) {
            0 if self.is_cxx => (format!("Object().pass(pick({}, 2))", self.node()), self.open.clone()),
            0..4 => (format!("pick({}, 2)", self.node()), self.open.clone()),
            4 | 5 => {
                let ((left, one), (right, other)) = (self.condition(depth + 1), self.condition(depth + 1));
                (format!("({left} && {right})"), [one, other].concat())
            }
            _ => {
                let (left, otherwise) = self.condition(depth + 1);
                let early = std::mem::replace(&mut self.open, otherwise);
                let (right, otherwise) = self.condition(depth + 1);
                self.open.extend(early);
                (format!("({left} || {right})"), otherwise)
            }
        }
    }

    fn compound(&mut self, depth: u32) {
        match self.random.u32(..if self.is_cxx { 11 } else { 9 }) {
            0 | 1 => {
                let (condition, otherwise) = self.condition(0);
                self.line(format!("if ({condition})"));
                self.block(depth);
                let after = std::mem::replace(&mut self.open, otherwise);
                if self.random.bool() {
                    self.line("else");
                    self.block(depth);
                }
                self.open.extend(after);
            }
            2..=4 => {
                let (condition, otherwise) = self.condition(1);
                self.line(format!("if ({condition}) {{"));
                self.statements(depth + 1);
                self.jump();
                self.line("}");
                self.open = otherwise;
            }
            5 | 6 => self.repeat(depth),
            7 => self.switch(depth),
            8 => {
                let (condition, otherwise) = self.condition(1);
                let one = self.node();
                let after = std::mem::replace(&mut self.open, otherwise);
                let other = self.node();
                self.line(format!("sink += {condition} ? at({one}) : at({other}) + 1;"));
                self.open.extend(after);
            }
            _ => self.attempt(depth),
        }
    }

    fn jump(&mut self) {
        let (text, list) = match (self.random.u32(..6), &mut self.scope) {
            (0 | 1, Scope { breaks: Some(list), .. }) => ("break;", list),
            (0..=2, Scope { continues: Some(list), .. }) => ("continue;", list),
            (3, _) => ("goto end;", &mut self.to_end),
            (4, _) if self.is_cxx => {
                let node = self.thrower();
                return self.line(format!("throw at({node});"));
            }
            _ => return self.leave(),
        };
        list.append(&mut self.open);
        self.line(text);
    }

    fn repeat(&mut self, depth: u32) {
        let (outer_breaks, outer_continues) =
            (self.scope.breaks.replace(Vec::new()), self.scope.continues.replace(Vec::new()));
        let (head, style) = (self.function.nodes.len(), self.random.u32(..3));
        let mut otherwise = Vec::new();
        let mut step = None;
        if style == 0 {
            self.line("do");
        } else {
            let condition;
            (condition, otherwise) = self.condition(1);
            step = (style == 1).then(|| self.detached());
            self.line(step.map_or(format!("while ({condition})"), |step| {
                format!("for (; {condition}; at(call, {step}))")
            }));
        }
        self.block(depth);
        self.open.extend(std::mem::replace(&mut self.scope.continues, outer_continues).into_iter().flatten());
        step.into_iter().for_each(|step| self.enter(step));
        if style == 0 {
            let condition;
            (condition, otherwise) = self.condition(1);
            self.line(format!("while ({condition});"));
        }
        self.enter(head);
        self.open = otherwise;
        self.open.extend(std::mem::replace(&mut self.scope.breaks, outer_breaks).into_iter().flatten());
    }

    fn switch(&mut self, depth: u32) {
        let outer_breaks = self.scope.breaks.replace(Vec::new());
        let node = self.node();
        self.line(format!("switch (pick({node}, 3)) {{"));
        let (choice, has_default) = (std::mem::take(&mut self.open), self.random.bool());
        for label in ["case 0:", "case 1:", "default:"].into_iter().take(2 + usize::from(has_default)) {
            self.line(label);
            self.open.extend(&choice);
            self.line("{");
            self.statements(depth + 1);
            if self.random.u32(..3) > 0 {
                self.scope.breaks.get_or_insert_default().append(&mut self.open);
                self.line("break;");
            }
            self.line("}");
        }
        self.line("}");
        self.open.extend(choice.into_iter().filter(|_| !has_default));
        self.open.extend(std::mem::replace(&mut self.scope.breaks, outer_breaks).into_iter().flatten());
    }

    fn attempt(&mut self, depth: u32) {
        self.function.nodes.push(Node::default());
        let choice = self.function.nodes.len() - 1;
        let outer = self.scope.handlers.replace(choice);
        self.line("try {");
        let node = self.thrower();
        self.line(format!("risky({node});"));
        self.statements(depth);
        self.line("}");
        self.scope.handlers = outer;
        let was_in_handler = std::mem::replace(&mut self.scope.is_in_handler, true);
        let types: &[&str] =
            [&["int"][..], &["int", "long"], &["long", "..."], &["..."]][self.random.usize(..4)];
        let mut after = Vec::new();
        for ty in types {
            after.append(&mut std::mem::replace(&mut self.open, vec![choice]));
            self.line(format!("catch ({ty})"));
            self.block(depth + 1);
        }
        self.function.nodes[choice].next.extend(outer.filter(|_| !types.contains(&"...")));
        self.scope.is_in_handler = was_in_handler;
        self.open.extend(after);
    }
}
