export const SNIPPET_LANGUAGES = ["Java", "Spring", "Go", "Node.js"] as const;
export type SnippetLanguage = (typeof SNIPPET_LANGUAGES)[number];

/** The topic that the snippets use. */
export const SNIPPET_TOPIC = "orders";

const java = (nameServers: string[]) => `// org.apache.rocketmq:rocketmq-client:4.9.4
DefaultMQProducer producer = new DefaultMQProducer("shop");
producer.setNamesrvAddr("${nameServers.join(";")}");
producer.start();
producer.send(new Message("${SNIPPET_TOPIC}", "created", "order-123", "Hello".getBytes()));

DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("billing");
consumer.setNamesrvAddr("${nameServers.join(";")}");
consumer.subscribe("${SNIPPET_TOPIC}", "*");
consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
    messages.forEach(message -> System.out.println(new String(message.getBody())));
    return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
});
consumer.start();`;

const spring = (
  nameServers: string[],
) => `// org.apache.rocketmq:rocketmq-spring-boot-starter, and in application.properties:
//   rocketmq.name-server=${nameServers.join(";")}
//   rocketmq.producer.group=shop
@Service
@RocketMQMessageListener(topic = "${SNIPPET_TOPIC}", consumerGroup = "billing")
public class Orders implements RocketMQListener<String> {
    @Autowired RocketMQTemplate rocketMQ;

    public void place() {
        rocketMQ.convertAndSend("${SNIPPET_TOPIC}:created", "Hello");
    }

    public void onMessage(String body) {
        System.out.println(body);
    }
}`;

const go = (nameServers: string[]) => `// go get github.com/apache/rocketmq-client-go/v2
nameServers := []string{${nameServers.map((address) => `"${address}"`).join(", ")}}

p, _ := rocketmq.NewProducer(producer.WithNameServer(nameServers), producer.WithGroupName("shop"))
p.Start()
message := primitive.NewMessage("${SNIPPET_TOPIC}", []byte("Hello")).WithKeys([]string{"order-123"})
p.SendSync(context.Background(), message)

c, _ := rocketmq.NewPushConsumer(consumer.WithNameServer(nameServers), consumer.WithGroupName("billing"))
c.Subscribe("${SNIPPET_TOPIC}", consumer.MessageSelector{},
    func(ctx context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
        fmt.Println(string(messages[0].Body))
        return consumer.ConsumeSuccess, nil
    })
c.Start()`;

const node = (
  nameServers: string[],
) => `// npm install ali-ons. This client does not create topics, so create "${SNIPPET_TOPIC}" first.
import ons from "ali-ons";

// The last two options keep it from asking Alibaba Cloud for name servers.
const options = { nameSrv: "${nameServers.join(";")}", onsAddr: "", httpclient: {} };

const producer = new ons.Producer({ ...options, producerGroup: "shop" });
await producer.ready();
const message = new ons.Message("${SNIPPET_TOPIC}", "created", "Hello");
message.keys = ["order-123"];
await producer.send(message);

const consumeFromWhere = "CONSUME_FROM_FIRST_OFFSET";
const consumer = new ons.Consumer({ ...options, consumerGroup: "billing", consumeFromWhere });
consumer.subscribe("${SNIPPET_TOPIC}", "*", async ({ body }) => console.log(body.toString()));`;

const snippets = { Java: java, Spring: spring, Go: go, "Node.js": node };

export function connectSnippet(language: SnippetLanguage, nameServers: string[]): string {
  return snippets[language](nameServers);
}
