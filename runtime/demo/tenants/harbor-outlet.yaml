# This tenant is fictional. It has the tools and conversations of the one that it extends.
composition:
  slug: harbor-outlet
  name: Harbor Outlet
  extends: harbor-outfitters
  tool_routing_mode: observe
  tool_trigger_keywords:
    find_store: [store, branch, opening hours, outlet]
conversations_per_day: 13
memories: []
