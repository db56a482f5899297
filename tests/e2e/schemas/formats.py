"""An order that refers to a type of money, in each of confluent-kafka's serializers."""

import json

from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, timestamp_pb2

from .registry import avro

Field = descriptor_pb2.FieldDescriptorProto


class Format:
    """Two of one format are incompatible unless their `amount` has the same type."""

    def __init__(self, amount):
        self.is_text = isinstance(amount, str)
        self.order = {"price": {"amount": amount}}


class Avro(Format):
    def serializer(self, client, settings):
        money = avro("com.shop.Money", amount="string" if self.is_text else "int")
        client.register_schema("com.shop.Money", Schema(money["schema"], "AVRO"))
        reference = SchemaReference("com.shop.Money", "com.shop.Money", 1)
        order = Schema(avro("com.shop.Order", price="com.shop.Money")["schema"], "AVRO", [reference])
        serialize = AvroSerializer(client, order, conf=settings)
        return lambda context: serialize(self.order, context)

    def deserializer(self, client, settings):
        return AvroDeserializer(client, conf=settings)


class JsonSchema(Format):
    def serializer(self, client, settings):
        draft = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
        money = draft | {"properties": {"amount": {"type": "string" if self.is_text else "integer"}}}
        client.register_schema("money.json", Schema(json.dumps(money), "JSON"))
        order = draft | {"title": "com.shop.Order", "properties": {"price": {"$ref": "money.json"}}}
        schema = Schema(json.dumps(order), "JSON", [SchemaReference("money.json", "money.json", 1)])
        serialize = JSONSerializer(schema, client, conf=settings)
        return lambda context: serialize(self.order, context)

    def deserializer(self, client, settings):
        return JSONDeserializer(None, schema_registry_client=client, conf=settings)


class Protobuf(Format):
    def __init__(self, amount):
        super().__init__(amount)
        pool = descriptor_pool.DescriptorPool()
        pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
        money = descriptor_pb2.FileDescriptorProto(name="common/money.proto", package="com.shop", syntax="proto3")
        kind = Field.TYPE_STRING if self.is_text else Field.TYPE_INT32
        money.message_type.add(name="Money").field.add(name="amount", number=1, type=kind, label=Field.LABEL_OPTIONAL)
        order = descriptor_pb2.FileDescriptorProto(name="order.proto", package="com.shop", syntax="proto3")
        order.dependency.extend([money.name, timestamp_pb2.DESCRIPTOR.name])
        order.message_type.add(name="First")
        fields = order.message_type.add(name="Order").field
        for number, (name, of) in enumerate([("price", ".com.shop.Money"), ("at", ".google.protobuf.Timestamp")], 1):
            fields.add(name=name, number=number, type=Field.TYPE_MESSAGE, type_name=of, label=Field.LABEL_OPTIONAL)
        for file in (money, order):
            pool.AddSerializedFile(file.SerializeToString())
        self._type = message_factory.GetMessageClass(pool.FindMessageTypeByName("com.shop.Order"))

    def serializer(self, client, settings):
        serialize = ProtobufSerializer(self._type, client, settings)
        return lambda context: serialize(json_format.ParseDict(self.order, self._type()), context)

    def deserializer(self, client, settings):
        deserialize = ProtobufDeserializer(self._type, settings, client)
        return lambda data, context: json_format.MessageToDict(deserialize(data, context))


FORMATS = [Avro, Protobuf, JsonSchema]
