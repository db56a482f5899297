// Drivers for the Go clients, in one program. The first argument names the client.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"strings"
)

var (
	bootstrap  = strings.Split(os.Getenv("KAFKA_BOOTSTRAP"), ",")
	login      = os.Getenv("KAFKA_LOGIN")
	token      = os.Getenv("KAFKA_TOKEN")
	background = context.Background()
)

type commands map[string]func(args []string)

func main() {
	clients := map[string]commands{"franz-go": franzCommands, "sarama": saramaCommands, "kafka-go": kafkaGoCommands}
	run, found := clients[os.Args[1]][os.Args[2]]
	if !found {
		log.Fatalf("%s has no command %s", os.Args[1], os.Args[2])
	}
	run(os.Args[3:])
}

// untilEndOfInput returns a context that ends when standard input closes.
func untilEndOfInput() context.Context {
	ctx, cancel := context.WithCancel(background)
	go func() {
		must(io.Copy(io.Discard, os.Stdin))
		cancel()
	}()
	return ctx
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
