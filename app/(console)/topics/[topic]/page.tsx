export { TopicPage as default } from "@/components/topics/topic-page";
