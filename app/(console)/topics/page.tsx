export { TopicsPage as default } from "@/components/topics/topics-page";
