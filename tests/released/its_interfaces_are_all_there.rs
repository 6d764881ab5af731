//! Commands, flags, configuration, routes, options, fields, codes and metrics. More may be added.

use std::collections::BTreeSet;

use diarized::config::Config;

use super::*;

type Facts = BTreeSet<String>;

#[track_caller]
fn assert_none_lost(then: &Facts, now: &Facts) {
    let lost = Vec::from_iter(then.difference(now));
    assert!(lost.is_empty(), "{lost:#?}");
}

/// A command's flags, with whether each takes a value, its variable and its possible values.
fn flags(help: &str) -> Facts {
    let mut facts = Facts::new();
    let options = help.split_once("Options:").unwrap().1;
    let entries = options.replace("\n      --", "\n  --");
    for entry in entries.split("\n  -").skip(1) {
        let entry = format!("-{}", Vec::from_iter(entry.split_whitespace()).join(" "));
        let long = &entry[entry.find("--").unwrap()..];
        let (flag, rest) = long.split_at(long.find([' ', '[']).unwrap());
        let value = ["[=<", " [<", " <"].into_iter().find(|value| rest.starts_with(value));
        facts.insert(format!(
            "{}{flag}{}",
            &entry[..entry.len() - long.len()],
            value.unwrap_or("")
        ));
        for note in ["[env: ", "[possible values: "] {
            let listed = rest.split_once(note).and_then(|(_, rest)| rest.split(['=', ']']).next());
            let each = listed.into_iter().flat_map(|listed| listed.split(", "));
            facts.extend(each.map(|each| format!("{flag} {note}{each}]")));
        }
    }
    facts
}

#[test]
fn every_command_has_its_flags_variables_and_values() {
    each(&RELEASES, |release| {
        let recorded = release.text("help.txt");
        let mut all = Facts::new();
        for then in recorded.split("Usage: diarized ").skip(1) {
            let command = then.split_whitespace().next().unwrap();
            let now = succeeds(diarized().env_clear().args([command, "-h"]));
            let named = |help| flags(help).iter().map(|flag| format!("{command} {flag}")).collect();
            assert_none_lost(&named(then), &named(&now));
            all.extend(named(then));
        }
        for fact in ["serve --diart [<", "run --format [possible values: rttm]", "send --fast"] {
            assert!(all.contains(fact), "{fact} is not among {all:#?}");
        }
    });
}

#[test]
fn its_configuration_loads_with_every_key_and_choice() {
    each(&RELEASES, |release| {
        let folder = tempfile::tempdir().unwrap();
        let read = |text: &str| {
            fs::write(folder.path().join("diarized.toml"), text).unwrap();
            Config::read(&folder.path().join("diarized.toml")).unwrap()
        };
        let shipped = release.text("diarized.toml");
        assert!(read(&shipped).capture.is_empty());
        let every_key = shipped.lines().map(|line| {
            line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line)
        });
        assert_eq!(read(&Vec::from_iter(every_key).join("\n")).capture.len(), 1);
        for (key, choices) in [
            ("server.diart", "on without-token"),
            ("engine.device", "cpu cuda cuda:1"),
            ("engine.precision", "fp16 fp32"),
            ("engine.tier", "sm_75 sm_80"),
            ("engine.embedder", "resnet34"),
        ] {
            for choice in choices.split(' ') {
                assert_ne!(read(&format!("{key} = {choice:?}")), Config::default());
            }
        }
    });
}

/// An OpenAPI document as one line for each thing that a client may rely on, so that schemas may
/// be renamed or regrouped.
struct Api<'a> {
    document: &'a Value,
    facts: Facts,
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn elements(value: &Value) -> &[Value] {
    match value {
        Value::Array(elements) => elements,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

impl<'a> Api<'a> {
    fn facts(document: &'a Value) -> Facts {
        let mut api = Self { document, facts: Facts::new() };
        api.schema("message takes ", &document["components"]["schemas"]["Message"]);
        for (route, methods) in entries(&document["paths"]) {
            for (method, operation) in entries(methods) {
                api.operation(&format!("{method} {route}"), operation);
            }
        }
        api.facts
    }

    fn operation(&mut self, at: &str, operation: &Value) {
        self.facts.insert(format!("{at} is {}", operation["operationId"]));
        self.facts.insert(format!("{at} takes options"));
        for parameter in elements(&operation["parameters"]) {
            let at = format!("{at} takes options.{}", parameter["name"].as_str().unwrap());
            self.facts.extend((parameter["required"] == true).then(|| format!("{at} always")));
            self.schema(&at, &parameter["schema"]);
        }
        for (kind, body) in entries(&operation["requestBody"]["content"]) {
            self.schema(&format!("{at} takes {kind} "), &body["schema"]);
        }
        for (status, response) in entries(&operation["responses"]) {
            self.facts.insert(format!("{at} gives {status}"));
            for (kind, body) in entries(&response["content"]) {
                self.schema(&format!("{at} gives {status} {kind} "), &body["schema"]);
            }
        }
    }

    fn schema(&mut self, at: &str, schema: &Value) {
        if let Some(name) = schema["$ref"].as_str() {
            return self.schema(at, self.document.pointer(&name[1..]).unwrap());
        }
        self.facts.insert(at.into());
        for key in ["type", "enum"] {
            self.facts
                .extend(elements(&schema[key]).iter().map(|each| format!("{at} {key} {each}")));
        }
        let required = elements(&schema["required"]).iter().filter_map(Value::as_str);
        self.facts.extend(required.map(|field| format!("{at}.{field} always")));
        for (field, schema) in entries(&schema["properties"]) {
            self.schema(&format!("{at}.{field}"), schema);
        }
        for inner in ["items", "additionalProperties"].map(|key| &schema[key]) {
            if inner.is_object() {
                self.schema(&format!("{at}[]"), inner);
            }
        }
        elements(&schema["allOf"]).iter().for_each(|part| self.schema(at, part));
        for variant in ["oneOf", "anyOf"].iter().flat_map(|key| elements(&schema[key])) {
            let mut parts = elements(&variant["allOf"]).iter().chain([variant]);
            let tag = parts.find_map(|part| part["properties"]["type"]["enum"][0].as_str());
            self.schema(&format!("{at}{}", tag.unwrap_or("")), variant);
        }
    }
}

#[test]
fn every_route_has_its_options_fields_and_codes_and_demands_no_more() {
    each(&RELEASES, |release| {
        let daemon = Daemon::listening("", |serve| serve);
        let then = Api::facts(&release.json("openapi.json"));
        let now = Api::facts(&daemon.get("/v1/openapi.json").json());
        for fact in [
            "get /v1/streams/{id}/audio takes options.encoding enum \"mulaw\"",
            "get /v1/streams/{id}/events gives 101 application/json merge.into always",
            "get /v1/streams gives 200 application/json .streams[].speakers[].talk_time",
        ] {
            assert!(then.contains(fact), "{fact} is not among {then:#?}");
        }

        let is_demand = |fact: &String| fact.contains(" takes ") && fact.ends_with(" always");
        let (demanded, offered): (Facts, Facts) = then.iter().cloned().partition(is_demand);
        assert_none_lost(&offered, &now);
        // A new route, message or body may demand what it likes.
        let new_demands = now.iter().filter(|fact| is_demand(fact) && !demanded.contains(*fact));
        let breaking = Vec::from_iter(
            new_demands.filter(|fact| then.contains(fact.rsplit_once('.').unwrap().0)),
        );
        assert!(breaking.is_empty(), "{breaking:#?}");

        let lines = |text: &str| text.lines().map(String::from).collect();
        assert_none_lost(
            &lines(&release.text("metrics.txt")),
            &lines(&daemon.get("/metrics").text),
        );
    });
}
