package main

import (
	"strings"
	"testing"
)

func TestAClientSpeaksItsOwnEncoding(t *testing.T) {
	p := start(t, t.TempDir())
	western, usual := p.connect(t), p.connect(t)
	expect(t, western, "set client_encoding = 'windows-1252'; select pg_client_encoding()", "WIN1252")
	expect(t, western, "create table caf\xe9 as select '\x80\xe9' as a; select a || length(a) from caf\xe9", "\x80\xe92")
	must(western.CopyFrom(t.Context(), strings.NewReader("\xfc\n"), "copy caf\xe9 from stdin"))
	must(usual.CopyFrom(t.Context(), strings.NewReader("\xdf\n"), "copy café from stdin (encoding 'latin1')"))
	for _, format := range []int16{0, 1} {
		formats := []int16{format}
		result := western.ExecParams(t.Context(), "select $1 || length($1)", [][]byte{{0xe4}}, []uint32{25}, formats, formats).Read()
		if result.Err != nil || string(result.Rows[0][0]) != "\xe41" {
			t.Errorf("a parameter of format %d came back as %q, %v", format, result.Rows, result.Err)
		}
	}
	expect(t, usual, "select string_agg(a, ' ' order by a) from café", "ß ü €é")
	var copied strings.Builder
	must(western.CopyTo(t.Context(), &copied, "copy (select a from caf\xe9 order by 1) to stdout"))
	if copied.String() != "\xdf\n\xfc\n\x80\xe9\n" {
		t.Errorf("COPY gave %q", copied.String())
	}
	for _, sql := range []string{"select chr(1046)", "select '\x81'"} {
		if got := answer(t, western, sql); !strings.Contains(got, "22P05") {
			t.Errorf("%q gave %q", sql, got)
		}
	}
}
