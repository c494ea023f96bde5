import assert from "node:assert/strict";
import { test } from "node:test";
import { sorted } from "../static/js/values.js";

test("values sort as their type does", () => {
  for (const [type, ...values] of [
    ["bigint", "-9007199254740993", "-9007199254740992", "9", "10", "9007199254740992", "9007199254740993", null],
    ["numeric", "-Infinity", "-0.10000000000000000002", "-0.10000000000000000001", "2", "Infinity", "NaN"],
    ["date", "-infinity", "0044-03-15 BC", "0001-01-01", "2024-01-01", "10000-01-01", "infinity"],
    ["timestamp with time zone", "2024-10-27 02:30:00+02", "2024-10-27 02:10:00+01", "2024-10-27 02:10:00.5+01"],
    ["interval", "-1 days", "-00:00:01", "02:00:00", "1 day -01:00:00", "9 days", "1 mon", "1 year"],
    ["text", "", "10", "9", "B", "a"],
  ]) {
    const rows = values.toReversed().map((value) => [value]);
    assert.deepEqual(sorted(rows, 0, type).flat(), values);
  }
});
