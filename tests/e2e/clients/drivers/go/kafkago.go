package main

import (
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
)

var kafkaGoCommands = commands{
	"produce": func(args []string) { kafkaGoProduce(args[0], args[1], args[2:]) },
	"consume": func(args []string) { kafkaGoConsume(args[0], args[1]) },
	"admin":   func(args []string) { kafkaGoAdmin(args[0], args[1], args[2], args[3]) },
}

func kafkaGoLogin() sasl.Mechanism {
	if login == "" {
		return nil
	}
	return plain.Mechanism{Username: login, Password: token}
}

func kafkaGoProduce(topic, codec string, values []string) {
	writer := kafka.Writer{
		Addr:         kafka.TCP(bootstrap...),
		Transport:    &kafka.Transport{SASL: kafkaGoLogin()},
		Topic:        topic,
		Balancer:     &kafka.RoundRobin{},
		RequiredAcks: kafka.RequireAll,
		BatchTimeout: 10 * time.Millisecond,
	}
	check(writer.Compression.UnmarshalText([]byte(codec)))
	var messages []kafka.Message
	for _, value := range values {
		messages = append(messages, kafka.Message{Value: []byte(value)})
	}
	check(writer.WriteMessages(background, messages...))
	check(writer.Close())
}

func kafkaGoConsume(group, topic string) {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:           bootstrap,
		Dialer:            &kafka.Dialer{SASLMechanism: kafkaGoLogin()},
		GroupID:           group,
		Topic:             topic,
		HeartbeatInterval: 200 * time.Millisecond,
		MaxWait:           500 * time.Millisecond,
	})
	ctx := untilEndOfInput()
	for message, err := reader.ReadMessage(ctx); ctx.Err() == nil; message, err = reader.ReadMessage(ctx) {
		check(err)
		fmt.Println(message.Topic, string(message.Value))
	}
	check(reader.Close())
}

func kafkaGoAdmin(topic, group, created, doomed string) {
	client := kafka.Client{Addr: kafka.TCP(bootstrap...), Transport: &kafka.Transport{SASL: kafkaGoLogin()}}
	for _, listed := range must(client.Metadata(background, &kafka.MetadataRequest{})).Topics {
		fmt.Println("topic", listed.Name)
		if listed.Name == topic {
			fmt.Println("partitions", len(listed.Partitions))
		}
	}
	for _, listed := range must(client.ListGroups(background, &kafka.ListGroupsRequest{})).Groups {
		fmt.Println("group", listed.GroupID)
	}
	configs := must(client.DescribeConfigs(background, &kafka.DescribeConfigsRequest{
		Resources: []kafka.DescribeConfigRequestResource{
			{ResourceType: kafka.ResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"retention.ms"}},
		},
	}))
	fmt.Println("retention", configs.Resources[0].ConfigEntries[0].ConfigValue)
	for name, partitions := range must(client.OffsetFetch(background, &kafka.OffsetFetchRequest{GroupID: group})).Topics {
		for _, committed := range partitions {
			fmt.Println("offset", name, committed.Partition, committed.CommittedOffset)
		}
	}
	check(must(client.CreateTopics(background, &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: created, NumPartitions: 1, ReplicationFactor: 1}},
	})).Errors[created])
	check(must(client.CreatePartitions(background, &kafka.CreatePartitionsRequest{
		Topics: []kafka.TopicPartitionsConfig{{Name: topic, Count: 3}},
	})).Errors[topic])
	check(must(client.DeleteTopics(background, &kafka.DeleteTopicsRequest{Topics: []string{doomed}})).Errors[doomed])
	check(must(client.DeleteGroups(background, &kafka.DeleteGroupsRequest{GroupIDs: []string{group}})).Errors[group])
}
