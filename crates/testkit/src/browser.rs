//! Headless Chromium, driven over a pipe by its DevTools protocol. It opens files, and has no network.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// Chromium reads descriptor 3 and writes 4. It will not start as root with its sandbox.
const LAUNCH: &str =
    r#"[ "$(id -u)" != 0 ] || set -- --no-sandbox "$@"; exec chromium "$@" 3<&0 4>&1 >/dev/null"#;
const OPTIONS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync \
                       --disable-background-networking --disable-component-update --disable-dev-shm-usage \
                       --no-proxy-server --window-size=1400,900";

pub struct Browser {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    last_request: u64,
    has_loaded: bool,
    complaints: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().expect("cannot make a scratch folder");
        let mut command = Command::new("sh");
        command
            .args(["-c", LAUNCH, "sh"])
            .args(OPTIONS.split_whitespace())
            .arg("--host-resolver-rules=MAP * ~NOTFOUND");
        command.arg(format!("--user-data-dir={}", profile.path().display())).arg("about:blank");
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("cannot run sh");
        let mut browser = Self {
            requests: process.stdin.take().unwrap(),
            replies: BufReader::new(process.stdout.take().unwrap()),
            process,
            session: None,
            last_request: 0,
            has_loaded: false,
            complaints: Vec::new(),
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached =
            browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Waits until the page has loaded and been drawn.
    pub fn open(&mut self, page: &Path) {
        self.load(|browser| {
            drop(browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())})))
        });
    }

    pub fn reload(&mut self) {
        self.load(|browser| drop(browser.call("Page.reload", json!({}))));
    }

    /// Goes back to a page that has to be loaded again, as any from a file does.
    pub fn back(&mut self) {
        self.load(|browser| drop(browser.evaluate("setTimeout(() => history.back())")));
    }

    /// In CSS pixels.
    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
        self.settle();
    }

    /// Presses Enter on the link that has the focus.
    pub fn follow_link(&mut self) {
        self.load(|browser| browser.press("Enter"));
    }

    /// Waits until what has changed has been drawn.
    pub fn settle(&mut self) {
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
    }

    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let request = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.call("Runtime.evaluate", request);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply:#}");
        reply["result"]["value"].take()
    }

    /// `key` is `Tab`, `Shift+Tab`, `Enter`, `ArrowDown` or a small letter.
    pub fn press(&mut self, key: &str) {
        const SHIFT: u8 = 8;
        let (key, modifiers) = key.strip_prefix("Shift+").map_or((key, 0), |key| (key, SHIFT));
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "ArrowDown" => (40, ""),
            _ if key.len() == 1 => (key.as_bytes()[0].to_ascii_uppercase(), key),
            _ => panic!("there is no code for the key {key}"),
        };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text, "modifiers": modifiers}),
            );
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// `scheme` is `light` or `dark`.
    pub fn prefer(&mut self, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// All that the console has shown: messages, uncaught exceptions, and files that did not load.
    pub fn complaints(&mut self) -> &[Value] {
        self.settle();
        &self.complaints
    }

    fn load(&mut self, cause: impl FnOnce(&mut Self)) {
        self.settle();
        self.has_loaded = false;
        cause(self);
        while !self.has_loaded {
            self.receive();
        }
        self.settle();
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.last_request += 1;
        let mut request = json!({"id": self.last_request, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.requests
            .write_all(format!("{request}\0").as_bytes())
            .expect("chromium has gone; run scripts/setup");
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_request {
                assert!(message["error"].is_null(), "{method}: {message:#}");
                return message["result"].take();
            }
        }
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "chromium has gone; run scripts/setup");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        match message["method"].as_str() {
            Some("Page.loadEventFired") => self.has_loaded = true,
            Some("Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded") => {
                self.complaints.push(message["params"].clone());
            }
            Some("Inspector.targetCrashed") => panic!("the page crashed"),
            _ => {}
        }
        message
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.requests.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0").ok();
        std::io::copy(&mut self.replies, &mut std::io::sink()).ok();
        self.process.wait().ok();
    }
}
