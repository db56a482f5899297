package main

import (
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

var saramaCommands = commands{
	"produce":  func(args []string) { saramaProduce(args[0], args[1], args[2:]) },
	"consume":  func(args []string) { saramaConsume(args[0], args[1]) },
	"transact": func(args []string) { saramaTransact(args[0], args[1], args[2]) },
	"admin":    func(args []string) { saramaAdmin(args[0], args[1], args[2], args[3]) },
	"access":   saramaAccess,
}

func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.MaxVersion
	config.Net.SASL.Enable = login != ""
	config.Net.SASL.User = login
	config.Net.SASL.Password = token
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	config.Consumer.Group.Heartbeat.Interval = 200 * time.Millisecond
	config.Consumer.MaxWaitTime = 100 * time.Millisecond
	return config
}

func saramaMessage(topic string, partition int, value string) *sarama.ProducerMessage {
	return &sarama.ProducerMessage{Topic: topic, Partition: int32(partition), Value: sarama.StringEncoder(value)}
}

func saramaProduce(topic, codec string, values []string) {
	config := saramaConfig()
	check(config.Producer.Compression.UnmarshalText([]byte(codec)))
	producer := must(sarama.NewSyncProducer(bootstrap, config))
	var messages []*sarama.ProducerMessage
	for index, value := range values {
		messages = append(messages, saramaMessage(topic, index%2, value))
	}
	check(producer.SendMessages(messages))
	check(producer.Close())
}

type saramaPrinter struct{}

func (saramaPrinter) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaPrinter) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (saramaPrinter) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		fmt.Println(message.Topic, string(message.Value))
		session.MarkMessage(message, "")
		session.Commit()
	}
	return nil
}

func saramaConsume(group, topic string) {
	consumer := must(sarama.NewConsumerGroup(bootstrap, group, saramaConfig()))
	for ctx := untilEndOfInput(); ctx.Err() == nil; { // Consume returns at each rebalance
		if err := consumer.Consume(ctx, []string{topic}, saramaPrinter{}); ctx.Err() == nil {
			check(err)
		}
	}
	check(consumer.Close())
}

func saramaTransact(id, topic, group string) {
	config := saramaConfig()
	config.Producer.Transaction.ID = id
	producer := must(sarama.NewSyncProducer(bootstrap, config))
	write := func(value string) {
		check(producer.BeginTxn())
		check(producer.SendMessages([]*sarama.ProducerMessage{saramaMessage(topic, 0, value)}))
	}
	write("aborted")
	check(producer.AbortTxn())
	write("committed")
	offsets := map[string][]*sarama.PartitionOffsetMetadata{topic: {{Partition: 1, Offset: 7}}}
	check(producer.AddOffsetsToTxn(offsets, group))
	check(producer.CommitTxn())
	check(producer.Close())
}

func saramaAdmin(topic, group, created, doomed string) {
	admin := must(sarama.NewClusterAdmin(bootstrap, saramaConfig()))
	topics := must(admin.ListTopics())
	for name := range topics {
		fmt.Println("topic", name)
	}
	for name := range must(admin.ListConsumerGroups()) {
		fmt.Println("group", name)
	}
	fmt.Println("partitions", topics[topic].NumPartitions)
	fmt.Println("retention", *topics[topic].ConfigEntries["retention.ms"])
	for name, partitions := range must(admin.ListConsumerGroupOffsets(group, nil)).Blocks {
		for partition, committed := range partitions {
			fmt.Println("offset", name, partition, committed.Offset)
		}
	}
	check(admin.CreateTopic(created, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false))
	check(admin.CreatePartitions(topic, 3, nil, false))
	check(admin.DeleteTopic(doomed))
	check(admin.DeleteConsumerGroup(group))
	check(admin.Close())
}
