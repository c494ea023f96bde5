package main

import "syscall"

// Windows cannot send these, so the tests that freeze a node fail there.
const freeze, thaw syscall.Signal = 19, 18
