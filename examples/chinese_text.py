"""Complete a graph whose descriptions are Chinese. The graph and its text are model-written."""

import kgcomplete as kg

kinds = {
    "动物": {
        "狗": "一种常见的家养哺乳动物，嗅觉灵敏。",
        "猫": "一种小型食肉哺乳动物，善于捕鼠。",
        "马": "一种善于奔跑的食草哺乳动物。",
        "熊猫": "生活在山区的哺乳动物，主要吃竹子。",
        "老虎": "一种大型猫科猛兽，身上有条纹。",
    },
    "水果": {
        "苹果": "一种圆形的果实，味道酸甜。",
        "香蕉": "一种黄色的热带果实，果肉柔软。",
        "葡萄": "成串生长的浆果，可以酿酒。",
        "西瓜": "一种多汁的大型瓜果，夏天常吃。",
        "芒果": "一种热带果实，果肉金黄香甜。",
    },
}
descriptions = {name: text for members in kinds.values() for name, text in members.items()}
new = ["老虎", "芒果"]  # known by their descriptions alone
triples = [(name, "属于", kind) for kind in kinds for name in kinds[kind] if name not in new]

graph = kg.KnowledgeGraph(triples, descriptions)
model = kg.make_completer(language="zh", random_state=0).fit(graph)
answers = kg.complete(model, [(name, "属于", None) for name in new], k=1)
print(answers[["head", "relation", "tail"]].to_string(index=False))
