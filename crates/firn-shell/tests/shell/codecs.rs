use crate::bench::{Bench, fails, prints};

#[test]
fn json_survives_a_round_trip() {
    let text = r#"{"z":[1,2.5,null,"é\n"],"a":{"b":true}}"#;
    let mut bench = Bench::new();
    bench.write("f", format!("\u{feff}{text}\r\n"));
    bench.prints("let v = from-json < f; to-json $v", text);
    prints(
        "to-json [`a 1, `b]",
        r#"[{"tag":"a","payload":1},{"tag":"b"}]"#,
    );
    fails("to-json { echo a }", 1, "a block");
}

#[test]
fn data_is_checked_when_it_arrives() {
    let run = fails(
        r#"let v = from-json << '{"a": [1, "x"]}'; echo early; echo $[$v[a][0] + 1]"#,
        1,
        "at [a][1] is a String",
    );
    assert_eq!(run.stdout, "");
    fails(
        r#"let v = from-json << '{"prot": 1}'; echo $v[port]"#,
        1,
        "port",
    );
    fails(
        "let load = { |t| from-json << $t }; let v = load '[]'; echo early; echo !{upper $v}",
        1,
        "is a list",
    );
    prints("let v = from-json << '2'; echo $[$v * 1.5]", "3.0");
}

#[test]
fn bad_json_says_where() {
    fails("from-json << \"[1,\\n2,]\"", 1, "line 2");
    fails("from-jsonl << \"1\\n\\n{\"", 1, "line 3");
    fails("from-json << ''", 1, "as JSON");
}

#[test]
fn an_integer_keeps_its_digits_or_is_refused() {
    for integer in ["9223372036854775809", "-12345678901234567890123"] {
        fails(
            &format!(r#"from-json << '["\"", 1.5, {integer}]'"#),
            1,
            integer,
        );
    }
    prints(
        r#"to-json !{from-json << '["12345678901234567890123", 100000000000000000000, 0.12345678901234567890123, 9223372036854775807]'}"#,
        r#"["12345678901234567890123",1e+20,0.12345678901234568,9223372036854775807]"#,
    );
}

#[test]
fn lines() {
    prints(
        "let xs = from-lines << \"a\\r\\nb\"; to-lines $xs; to-string c; to-line d",
        "a\nb\ncd",
    );
    prints(
        "{ let first = from-line; echo \"<$first>\"; cat } << \"a\\nb\"",
        "<a>\nb",
    );
    prints(
        "let xs = to-jsonl [[a: 1], [a: 2]] | from-jsonl; echo $xs[1][a]",
        "2",
    );
    fails("from-line", 1, "ended");
}

#[test]
fn from_line_leaves_the_rest_of_a_file_or_pipe() {
    let mut bench = Bench::new();
    bench.write("f", format!("{}\n\nb\r\nrest", "a".repeat(10_000)));
    let body = "{ for [1, 2, 3] { |_| echo !{length !{from-line}} }; cat }";
    for code in [format!("{body} < f"), format!("cat f | {body}")] {
        bench.prints(&code, "10000\n0\n1\nrest");
    }
}

#[test]
fn csv() {
    let mut bench = Bench::new();
    bench.write("f", "\u{feff}name,count\r\n\"a, \"\"b\"\"\",2\r\nc,3\r\n");
    bench.prints(
        "let rows = from-csv < f; to-csv $rows",
        "name,count\n\"a, \"\"b\"\"\",2\nc,3",
    );
    bench.prints("let rows = from-csv < f; echo $[$rows[0][count] * 2]", "4");
}

#[test]
fn a_whole_number_may_have_a_point_and_a_misfit_is_quoted() {
    let double = |input: &str| format!("let rows = {input}; echo $[$rows[0][n] * 2]");
    prints(&double(r#"from-csv << "n\n12.0""#), "24");
    prints(&double(r#"from-json << '[{"n": 12.0}]'"#), "24");
    fails(&double(r#"from-csv << "n\n1.000""#), 1, "1.000");
    fails(&double(r#"from-csv << "n\n12 kg""#), 1, "[0][n] is '12 kg'");
    fails(&double(r#"from-json << '[{"n": 12.5}]'"#), 1, "a Float");
    fails(&double(r#"from-json << '[{"n": 1e17}]'"#), 1, "a Float");
}

#[test]
fn csv_as_people_save_it() {
    let mut bench = Bench::new();
    for text in [
        "a,b\n1,2",
        "a,b\r1,2\r",
        "\n,\na, b \n  \n1,2\n\n",
        "a,b,,\n1,\"2\",,\n",
        "a,b\n,\n1,2\n,\n",
        "a;b\r\n1;2\r\n",
        ";;\n\"a\";\"b\";\n1;2;\n;;\n",
        "a\tb\n1\t2\n",
        "\u{feff}sep=;\r\na;b\r\n1;2",
        "\"sep=,\"\na,b\n1,2",
        "sep=\t\na\tb\n1\t2",
        "SEP=|\na|b\n1|2",
    ] {
        bench.write("f", text);
        bench.prints("to-json !{from-csv < f}", r#"[{"a":"1","b":"2"}]"#);
    }
}

#[test]
fn csv_is_refused_rather_than_misread() {
    let mut bench = Bench::new();
    for (text, cause) in [
        ("a,b\r\n\r\n1\r\n", "line 3 of the CSV has 1 cells"),
        ("a,b\n1,\"x\n2,y\n", "line 2 of the CSV opens a quote"),
        ("a,a\n1,2", "twice"),
        ("a,b;c\n1,2;3", "both commas and semicolons"),
        ("a;b\tc\n1;2\t3", "both semicolons and tabs"),
        ("a;b;c,d\n1;2;3\n4;5\n", "line 3 of the CSV has 2 cells"),
        ("sep=;\r\na;b\r\n1\r\n", "line 3 of the CSV has 1 cells"),
        ("sep=;;\na;b", "one character"),
        ("a,,\n1,2,3", "no name"),
    ] {
        bench.write("f", text);
        bench.fails("from-csv < f", 1, cause);
    }
}

#[test]
fn only_the_separator_that_fits_every_row_divides_them() {
    let mut bench = Bench::new();
    for (text, rows) in [
        ("a;b, c\n1;2\n", r#"[{"a":"1","b, c":"2"}]"#),
        ("a,b;c\n1,2\n", r#"[{"a":"1","b;c":"2"}]"#),
        ("a,\"b;c\"\n1,2;3\n", r#"[{"a":"1","b;c":"2;3"}]"#),
        ("sep=;\na,b;c\n1,2;3\n", r#"[{"a,b":"1,2","c":"3"}]"#),
        ("3\" bolt;n\nx;1\n", r#"[{"3\" bolt":"x","n":"1"}]"#),
        ("a\nx;y\n", r#"[{"a":"x;y"}]"#),
        ("a,b;c\n", "[]"),
    ] {
        bench.write("f", text);
        bench.prints("to-json !{from-csv < f}", rows);
    }
}

#[test]
fn a_comma_marks_decimals_between_semicolons() {
    let total = |text: &str| {
        format!("echo !{{sum !{{map {{ |row| return $row[n] }} !{{from-csv << \"{text}\"}}}}}}")
    };
    prints(&total(r"a;n\nx;1,5\ny;2\nz;0,125"), "3.625");
    prints(&total(r"a;n\nx;1,250\ny;2,5"), "3.75");
    prints(&total(r"a;n\nx;1.250\ny;2.5"), "3.75");
    for unsure in ["1,250", "1.250", r"1.250\ny;2,5", r"1,250\ny;2.5"] {
        fails(
            &total(&format!(r"a;n\nx;{unsure}")),
            1,
            "decimals or thousands",
        );
    }
    fails(&total(r"a;n\nx;1.250,5"), 1, "'1.250,5'");
    fails(&total(r"a\tn\nx\t1,5"), 1, "'1,5'");
}

#[test]
fn whole_and_fractional_numbers_of_one_input_work_together() {
    let with = |json: &str, code: &str| format!("let r = from-json << '{json}'; echo {code}");
    prints(
        &with("[1, 2.5]", "!{sum $r} $[$r[0] + $r[1]] $r[0]"),
        "3.5 3.5 1",
    );
    prints(
        &with("[3, 2.5, 1]", "!{sort-list $r} !{min $r} !{max $r}"),
        "[1, 2.5, 3] 1 3",
    );
    prints(
        &with("[1, 1.0, 1.5]", "!{distinct $r} $[$r[0] == $r[1]]"),
        "[1, 1.5] true",
    );
    prints(
        &with("[9007199254740993, 9007199254740992.0]", "$[$r[0] > $r[1]]"),
        "true",
    );
    fails(
        &with("[1, 2.5]", "!{fold { |a b| return $[$a + $b] } 0 $r}"),
        1,
        "such as 0.0",
    );
}

#[test]
fn the_columns_that_a_script_names_settle_it_for_commas() {
    let field =
        |name: &str| format!("echo !{{from-csv << \"name,tags;more\\nbolt,a;b\"}}[0][{name}]");
    prints(&field("name"), "bolt");
    fails(&field("more"), 1, "ambiguous");
    fails(
        "echo !{from-csv << \"Report\\nn\"}[0][count]",
        1,
        "its fields are [Report]",
    );
}

#[test]
fn defaults_fill_in_what_decoded_data_leaves_out() {
    let read = |json: &str| {
        format!(
            "let all = map !{{with-defaults [port: 80, hosts: []]}} !{{from-json << '{json}'}}
            for $all {{ |it| echo $[$it[port] + 1] ...!{{map $upper $it[hosts]}} }}"
        )
    };
    prints(
        &read(r#"[{}, {"hosts": ["a"], "port": null}, {"port": 1}]"#),
        "81\n81 A\n2",
    );
    fails(&read(r#"[{"prot": 1}]"#), 1, "has a field prot");
    fails(&read(r#"[{"hosts": [1]}]"#), 1, "[hosts][0] is an Int");
}

#[test]
fn a_spreadsheets_unicode_text_is_read_and_an_older_encoding_is_named() {
    let mut bench = Bench::new();
    let units = "\u{feff}name\tn\r\nécrou\t2\r\n".encode_utf16();
    bench.write("f", units.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    bench.prints("to-json !{from-csv < f}", r#"[{"name":"écrou","n":"2"}]"#);
    bench.write("f", b"name;n\r\n\xe9crou;2\r\n");
    bench.fails("from-csv < f", 1, "not UTF-8");
}
