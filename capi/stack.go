//go:build cgo

package main

type stack struct{}
