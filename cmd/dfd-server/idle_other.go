//go:build !linux

package main

import "context"

func shrinkWhenIdle(context.Context) {}
