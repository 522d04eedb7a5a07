<?xml version="1.0" encoding="utf-8" ?>
<!-- As one writes it before the hardware comes: no GUIDs, and no list of nodes. -->
<Report>
  <LinkSummary>
    <Link>
      <Rate>100g</Rate>
      <Port><PortNum>1</PortNum><NodeType>FI</NodeType><NodeDesc>head hfi1_0</NodeDesc></Port>
      <Port><PortNum>1</PortNum><NodeType>SW</NodeType><NodeDesc>R&amp;D edge</NodeDesc></Port>
    </Link>
    <Link>
      <Rate>50g</Rate>
      <Port><PortNum>1</PortNum><NodeType>FI</NodeType><NodeDesc>node1 hfi1_0</NodeDesc></Port>
      <Port><PortNum>7</PortNum><NodeType>SW</NodeType><NodeDesc>R&amp;D edge</NodeDesc></Port>
    </Link>
  </LinkSummary>
</Report>
