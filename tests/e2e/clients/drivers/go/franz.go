package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

var franzCommands = commands{
	"produce":  func(args []string) { franzProduce(args[0], args[1], args[2:]) },
	"send":     franzSend,
	"stream":   func(args []string) { franzStream(args[0], must(strconv.Atoi(args[1])), args[2]) },
	"consume":  func(args []string) { franzRead(args[0], kgo.ConsumeTopics(args[1])) },
	"match":    func(args []string) { franzRead(args[0], kgo.ConsumeTopics("^"+args[1]), kgo.ConsumeRegex()) },
	"transact": func(args []string) { franzTransact(args[0], args[1], args[2]) },
	"admin":    func(args []string) { franzAdmin(args[0], args[1], args[2], args[3]) },
	"access":   franzAccess,
	"schemas":  franzSchemas,
}

func franzOptions(options ...kgo.Opt) []kgo.Opt {
	options = append(options, kgo.SeedBrokers(bootstrap...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if login != "" {
		options = append(options, kgo.SASL(plain.Auth{User: login, Pass: token}.AsMechanism()))
	}
	return options
}

func franzProduce(topic, codec string, values []string) {
	codecs := map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
	client := must(kgo.NewClient(franzOptions(kgo.ProducerBatchCompression(codecs[codec]))...))
	defer client.Close()
	var records []*kgo.Record
	for index, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(index % 2), Value: []byte(value)})
	}
	check(client.ProduceSync(background, records...).FirstErr())
}

func franzSend(transactionalID []string) {
	options := franzOptions()
	transacts := len(transactionalID) > 0
	if transacts {
		options = append(options, kgo.TransactionalID(transactionalID[0]))
	}
	client := must(kgo.NewClient(options...))
	defer client.Close()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var records []*kgo.Record
		for _, word := range strings.Fields(lines.Text()) {
			topic, value, _ := strings.Cut(word, "=")
			records = append(records, &kgo.Record{Topic: topic, Value: []byte(value)})
		}
		if transacts {
			check(client.BeginTransaction())
		}
		results := client.ProduceSync(background, records...)
		aborted := transacts && results.FirstErr() != nil
		if transacts {
			check(client.EndTransaction(background, kgo.TransactionEndTry(!aborted)))
		}
		for _, result := range results {
			if aborted || result.Err != nil {
				fmt.Println("failed", string(result.Record.Value))
			} else {
				fmt.Println("acknowledged", string(result.Record.Value))
			}
		}
	}
}

func franzStream(topic string, partitions int, stem string) {
	client := must(kgo.NewClient(franzOptions()...))
	defer client.Close()
	report := func(record *kgo.Record, err error) {
		if err != nil {
			fmt.Println("failed", string(record.Value))
		} else {
			fmt.Println("acknowledged", string(record.Value))
		}
	}
	for number, ctx := 0, untilEndOfInput(); ctx.Err() == nil; number++ {
		value := fmt.Appendf(nil, "%s:%d", stem, number)
		client.Produce(background, &kgo.Record{Topic: topic, Partition: int32(number % partitions), Value: value}, report)
		time.Sleep(5 * time.Millisecond)
	}
	check(client.Flush(background))
}

func franzRead(group string, subscription ...kgo.Opt) {
	client := must(kgo.NewClient(franzOptions(append(subscription,
		kgo.ConsumerGroup(group), kgo.DisableAutoCommit(), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.HeartbeatInterval(200*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond))...)...))
	defer client.Close()
	ctx := untilEndOfInput()
	for fetches := client.PollFetches(ctx); ctx.Err() == nil; fetches = client.PollFetches(ctx) {
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { fmt.Println(record.Topic, string(record.Value)) })
		check(client.CommitUncommittedOffsets(background))
	}
}

// franz-go commits offsets in a transaction only for records that it read as a member of the group.
func franzTransact(id, topic, group string) {
	session := must(kgo.NewGroupTransactSession(franzOptions(
		kgo.TransactionalID(id), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))...))
	defer session.Close()
	write := func(value string, end kgo.TransactionEndTry) {
		check(session.Begin())
		check(session.ProduceSync(background, &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
		must(session.End(background, end))
	}
	write("aborted", kgo.TryAbort)
	for read := 0; read < 7; {
		fetches := session.PollFetches(background)
		check(fetches.Err())
		read += fetches.NumRecords()
	}
	write("committed", kgo.TryCommit)
}

func franzAdmin(topic, group, created, doomed string) {
	admin := kadm.NewClient(must(kgo.NewClient(franzOptions()...)))
	defer admin.Close()
	topics := must(admin.ListTopics(background))
	for name := range topics {
		fmt.Println("topic", name)
	}
	for name := range must(admin.ListGroups(background)) {
		fmt.Println("group", name)
	}
	fmt.Println("partitions", len(topics[topic].Partitions))
	for _, config := range must(admin.DescribeTopicConfigs(background, topic))[0].Configs {
		if config.Key == "retention.ms" {
			fmt.Println("retention", config.MaybeValue())
		}
	}
	must(admin.FetchOffsets(background, group)).Each(func(offset kadm.OffsetResponse) {
		fmt.Println("offset", offset.Topic, offset.Partition, offset.At)
	})
	must(admin.CreateTopic(background, 1, 1, nil, created))
	check(must(admin.UpdatePartitions(background, 3, topic)).Error())
	must(admin.DeleteTopic(background, doomed))
	must(admin.DeleteGroup(background, group))
}
