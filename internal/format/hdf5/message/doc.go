// Package message parses the messages of object headers, datatypes apart.
// Results may share memory with the bytes that they were parsed from.
package message
