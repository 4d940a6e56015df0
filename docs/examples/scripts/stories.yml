id: stories
source:
  plugin: site_stories
  path: stories.csv
  ids: [id]
process:
  title: heading
  body:
    plugin: site_clean_html
    source: body
    unwrap: [font, span]
destination:
  plugin: entity:node
  default_bundle: story
